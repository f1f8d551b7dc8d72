import triton
import triton.language as tl


@triton.jit
def scale(x, by, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, by * tl.load(x + i, mask=i < n), mask=i < n)
