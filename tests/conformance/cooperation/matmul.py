import triton
import triton.language as tl


@triton.jit
def matmul_kernel(a, b, c, n, k, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    steps = tl.arange(0, TILE)
    sums = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, TILE):
        a_tile = tl.load(a + rows * k + start + steps[None, :])
        b_tile = tl.load(b + (start + steps[:, None]) * n + columns)
        sums = tl.dot(a_tile, b_tile, sums)
    tl.store(c + rows * n + columns, sums)
