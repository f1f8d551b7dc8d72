"""What several kernels share."""

import triton
import triton.language as tl

LOG2_E = tl.constexpr(1.4426950408889634)


@triton.jit
def row_of(pointer, row, stride):
    """In 64 bits, since a batch of logits can hold more than 2^31 elements."""
    return pointer + row.to(tl.int64) * stride


@triton.jit
def load_f32(pointers, mask, other=0.0):
    return tl.load(pointers, mask=mask, other=other).to(tl.float32)


@triton.jit
def tile_of(pointer, rows, columns, stride):
    return pointer + rows[:, None] * stride + columns[None, :]
