"""Projects of operators over a few PTX kernels, which build at once."""

import json

from support.built import kernel, project
from support.random_operators import toml

PTX = """.version 8.0
.target sm_80
.address_size 64
.visible .entry move(.param .u64 x, .param .u64 y) {
  .reg .b64 %x, %y, %i; .reg .b32 %r;
  ld.param.u64 %x, [x]; ld.param.u64 %y, [y]; mov.u32 %r, %ctaid.x; mul.wide.u32 %i, %r, 4;
  add.u64 %x, %x, %i; add.u64 %y, %y, %i; ld.global.b32 %r, [%x]; st.global.b32 [%y], %r; ret;
}
"""


def move(signature="move(x: f32[n], y: out f32[n])", more="private = true"):
    """Copies x's n elements to y, whatever the signature says of y."""
    return kernel("k.ptx", signature, "move(x, y)", more, 'block = 1\ngrid = "n"')


def operator(*steps, signature="f(x: f32[n], y: out f32[n])", **keys):
    more = "".join(f"{key} = {toml(value)}\n" for key, value in keys.items())
    return f"[[operator]]\nsignature = {json.dumps(signature)}\nsteps = {toml(list(steps))}\n{more}"


def files(*tables):
    return project(*tables) | {"k.ptx": PTX}
