import triton
import triton.language as tl

from .common import load_f32, row_of, tile_of


@triton.jit
def rope_kernel(x, cos, sin, token_stride, head_stride, length, heads, half, HEADS: tl.constexpr, HALF: tl.constexpr):
    """Rotates element i of each head with element i + half, in place."""
    token = tl.program_id(0)
    head = tl.program_id(1) * HEADS + tl.arange(0, HEADS)
    pair = tl.arange(0, HALF)
    angle = token % length * half + pair
    c = load_f32(cos + angle, pair < half)[None, :]
    s = load_f32(sin + angle, pair < half)[None, :]

    first = tile_of(row_of(x, token, token_stride), head, pair, head_stride)
    inside = (head < heads)[:, None] & (pair < half)[None, :]
    a = load_f32(first, inside)
    b = load_f32(first + half, inside)
    tl.store(first, a * c - b * s, inside)
    tl.store(first + half, b * c + a * s, inside)
