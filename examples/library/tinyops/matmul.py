from typing import Any

import torch
import triton
import triton.language as tl

CONFIGS = [
    triton.Config({"BLOCK_M": m, "BLOCK_N": n, "BLOCK_K": k}, num_warps=warps, num_stages=stages)
    for m, n, k, warps, stages in [
        (64, 64, 64, 4, 4),
        (128, 256, 64, 8, 3),
        (128, 128, 64, 4, 3),
        (64, 128, 64, 4, 4),
        (64, 32, 128, 4, 4),
    ]
]


@triton.autotune(CONFIGS, key=["M", "N", "K"])
@triton.jit
def matmul_kernel(
    a_ptr,
    b_ptr,
    c_ptr,
    M,
    N,
    K,
    stride_am,
    stride_ak,
    stride_bk,
    stride_bn,
    stride_cm,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    GROUP: tl.constexpr = 8,
):
    # Neighbouring programs take a group of tile rows column by column, so that they share what L2 holds.
    per_group = GROUP * tl.cdiv(N, BLOCK_N)
    first = tl.program_id(0) // per_group * GROUP
    height = tl.minimum(tl.cdiv(M, BLOCK_M) - first, GROUP)
    within = tl.program_id(0) % per_group
    rows = (first + within % height) * BLOCK_M + tl.arange(0, BLOCK_M)
    columns = within // height * BLOCK_N + tl.arange(0, BLOCK_N)
    depth = tl.arange(0, BLOCK_K)
    a_ptr += rows[:, None] * stride_am + depth[None, :] * stride_ak
    b_ptr += depth[:, None] * stride_bk + columns[None, :] * stride_bn
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for step in range(tl.cdiv(K, BLOCK_K)):
        inside = depth < K - step * BLOCK_K
        a = tl.load(a_ptr, (rows[:, None] < M) & inside[None, :], 0.0)
        b = tl.load(b_ptr, inside[:, None] & (columns[None, :] < N), 0.0)
        total = tl.dot(a, b, total)
        a_ptr += BLOCK_K * stride_ak
        b_ptr += BLOCK_K * stride_bk
    tl.store(c_ptr + rows[:, None] * stride_cm + columns[None, :], total, (rows[:, None] < M) & (columns[None, :] < N))


def product(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    assert a.shape[1] == b.shape[0], "the inner sizes differ"
    (m, k), n = a.shape, b.shape[1]
    c = torch.empty((m, n), dtype=a.dtype, device=a.device)

    def grid(meta: dict[str, int]) -> tuple[int]:
        return (triton.cdiv(m, meta["BLOCK_M"]) * triton.cdiv(n, meta["BLOCK_N"]),)

    matmul_kernel[grid](a, b, c, m, n, k, *a.stride(), *b.stride(), c.stride(0))
    return c


class Matmul(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(a, b)
        return product(a, b)

    @staticmethod
    def backward(ctx: Any, dc: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        a, b = ctx.saved_tensors
        needs_a, needs_b = ctx.needs_input_grad
        return product(dc, b.t()) if needs_a else None, product(a.t(), dc) if needs_b else None


def matmul(a: torch.Tensor, b: torch.Tensor) -> Any:
    return Matmul.apply(a, b)
