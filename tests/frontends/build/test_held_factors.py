"""A `wgmma`'s A that is the same in each pass of a loop keeps its registers, in a package's cubin and from its PTX."""

import re
import subprocess

import pytest
from support.projects import PACKAGE_TABLE, build, crosswarp

SOURCE = """.version 8.0
.target sm_90a
.address_size 64
.visible .entry k(.param .u64 Y, .param .u64 RIGHT, .param .u32 N) {
  .reg .b32 a<4>, c<4>, p<4>, t, n;
  .reg .f32 d<4>, s<4>;
  .reg .b64 y, mine, right;
  .reg .pred again;
  ld.param.u64 y, [Y]; ld.param.u64 right, [RIGHT]; ld.param.u32 n, [N];
  mov.u32 t, %tid.x; mad.wide.u32 mine, t, 32, y;
  ld.global.v4.b32 {a0, a1, a2, a3}, [mine];
  mov.f32 s0, 0.0; mov.f32 s1, 0.0; mov.f32 s2, 0.0; mov.f32 s3, 0.0;
pass:
  .pragma "nounroll";
  wgmma.fence.sync.aligned;
  FIRST
  wgmma.commit_group.sync.aligned;
  wgmma.wait_group.sync.aligned 0;
spin:
  ld.volatile.global.u32 t, [y+4096]; setp.eq.u32 again, t, 0; @again bra spin;
  mul.f32 p0, d0, 3.0; mul.f32 p1, d1, 3.0; mul.f32 p2, d2, 3.0; mul.f32 p3, d3, 3.0;
  wgmma.fence.sync.aligned;
  wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {s0, s1, s2, s3}, {p0, p1, p2, p3}, right, 1, 1, 1, 0;
  wgmma.commit_group.sync.aligned;
  wgmma.wait_group.sync.aligned 0;
  sub.u32 n, n, 1; setp.ne.u32 again, n, 0; @again bra pass;
  st.global.v4.f32 [mine+16], {s0, s1, s2, s3};
  ret;
}
"""
PRODUCT = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {d0, d1, d2, d3}, {a0, a1, a2, a3}, right, 0, 1, 1, 0;"
COPIED = "mov.b32 c0, a0; mov.b32 c1, a1; mov.b32 c2, a2; mov.b32 c3, a3;" + re.sub(r"a(\d)", r"c\1", PRODUCT)
TABLE = """[[kernel]]
source = "k.ptx"
signature = "k(y: inout f32[1028], right: u64, n: u32)"
block = 128
grid = 1
"""


def writers_of_a(cubin):
    """The instructions that set the first register of the first product's A."""
    listing = subprocess.check_output(["nvdisasm", "--print-code", cubin], text=True)
    register = re.search(r"HGMMA\S* R\d+, (R\d+)", listing)[1]
    return [it for it in re.findall(rf"([A-Z][\w.]*) {register}\b", listing) if it != "NANOSLEEP"]


def assembled(ptx):
    done = subprocess.run(["ptxas", "-arch=sm_90a", ptx, "-o", ptx.with_suffix(".out")], capture_output=True, text=True)
    assert done.returncode == 0 and "serialized" not in done.stdout + done.stderr, done.stderr
    return ptx.with_suffix(".out")


@pytest.mark.parametrize("first", [PRODUCT, COPIED], ids=["plain", "copied after the fence"])
def test_factor_that_is_loaded_once_is_never_overwritten(tmp_path, first):
    head = PACKAGE_TABLE.replace("sm_80", "sm_90a")
    path = build(tmp_path, {"k.ptx": SOURCE.replace("FIRST", first), "crosswarp.toml": head + TABLE})
    assert len(writers_of_a(assembled(tmp_path / "k.ptx"))) > 1, "this ptxas does not show the fault"
    assert crosswarp("unpack", path, "-o", tmp_path / "parts").returncode == 0
    [cubin], [ptx] = (list((tmp_path / "parts").glob(pattern)) for pattern in ("*.cubin", "*.ptx"))
    assert writers_of_a(cubin) == writers_of_a(assembled(ptx)) == ["LDG.E.128"]
