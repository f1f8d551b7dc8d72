import triton
import triton.language as tl

from .common import tile_of


@triton.autotune(
    [
        triton.Config({"BLOCK_M": 128, "BLOCK_N": 256, "BLOCK_K": 64}, num_warps=8, num_stages=3),
        triton.Config({"BLOCK_M": 32, "BLOCK_N": 32, "BLOCK_K": 32}, num_warps=4, num_stages=2),
    ],
    key=["m", "n", "k"],
)
@triton.heuristics({"EVEN_K": lambda arguments: arguments["k"] % arguments["BLOCK_K"] == 0})
@triton.jit
def matmul_kernel(
    a,
    b,
    c,
    m,
    n,
    k,
    a_stride,
    b_stride,
    c_stride,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    EVEN_K: tl.constexpr,
    BAND: tl.constexpr = 8,
):
    # Programs go down a band of tile rows before they move right, so that neighbours share inputs in L2.
    tile_row, tile_column = tl.swizzle2d(
        tl.program_id(0) // tl.cdiv(n, BLOCK_N),
        tl.program_id(0) % tl.cdiv(n, BLOCK_N),
        tl.cdiv(m, BLOCK_M),
        tl.cdiv(n, BLOCK_N),
        BAND,
    )
    rows = tile_row * BLOCK_M + tl.arange(0, BLOCK_M)
    columns = tile_column * BLOCK_N + tl.arange(0, BLOCK_N)
    depths = tl.arange(0, BLOCK_K)
    a_tile = tile_of(a, rows, depths, a_stride)
    b_tile = tile_of(b, depths, columns, b_stride)
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, k, BLOCK_K):
        a_inside = rows[:, None] < m
        b_inside = columns[None, :] < n
        if not EVEN_K:
            a_inside = a_inside & (depths[None, :] < k - start)
            b_inside = b_inside & (depths[:, None] < k - start)
        total = tl.dot(tl.load(a_tile, a_inside, 0.0), tl.load(b_tile, b_inside, 0.0), total)
        a_tile += BLOCK_K
        b_tile += BLOCK_K * b_stride
    tl.store(tile_of(c, rows, columns, c_stride), total, (rows[:, None] < m) & (columns[None, :] < n))
