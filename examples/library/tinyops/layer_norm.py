from typing import Any

import torch
import triton
import triton.language as tl

from .rows import row_settings


@triton.jit
def layer_forward(X, W, B, Y, Mean, Rstd, N, eps, HAS_BIAS: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    inside = columns < N
    x = tl.load(X + row * N + columns, inside, 0.0).to(tl.float32)
    mean = tl.sum(x) / N
    centred = tl.where(inside, x - mean, 0.0)
    rstd = tl.rsqrt(tl.sum(centred * centred) / N + eps)
    y = centred * rstd * tl.load(W + columns, inside)
    if HAS_BIAS:
        y += tl.load(B + columns, inside)
    tl.store(Y + row * N + columns, y, inside)
    tl.store(Mean + row, mean)
    tl.store(Rstd + row, rstd)


@triton.jit
def layer_backward(DY, X, W, Mean, Rstd, DX, DW, DB, M, N, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < N
    w = tl.load(W + columns, inside, 0.0).to(tl.float32)
    dw, db = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    first = tl.program_id(0).to(tl.int64) * ROWS
    for row in range(first, tl.minimum(first + ROWS, M)):
        rstd = tl.load(Rstd + row)
        x = tl.load(X + row * N + columns, inside, 0.0).to(tl.float32)
        unit = tl.where(inside, (x - tl.load(Mean + row)) * rstd, 0.0)
        dy = tl.load(DY + row * N + columns, inside, 0.0).to(tl.float32)
        dx = (w * dy - (unit * tl.sum(unit * w * dy) + tl.sum(w * dy)) / N) * rstd
        tl.store(DX + row * N + columns, dx, inside)
        dw += dy * unit
        db += dy
    tl.atomic_add(DW + columns, dw, inside)
    if DB is not None:
        tl.atomic_add(DB + columns, db, inside)


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, eps: float) -> torch.Tensor:
        x = x.contiguous()
        n = x.size(-1)
        m = x.numel() // n
        assert weight.shape == (n,), "the weight must be as long as a row"
        y = torch.empty_like(x)
        mean, rstd = (x.new_empty(m, dtype=torch.float32) for _ in range(2))
        ctx.block, ctx.warps = row_settings(n)
        ctx.has_bias = bias is not None
        layer_forward[(m,)](x, weight, bias, y, mean, rstd, n, eps, ctx.has_bias, ctx.block, num_warps=ctx.warps)
        ctx.save_for_backward(x, weight, mean, rstd)
        return y

    @staticmethod
    def backward(ctx: Any, dy: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        x, weight, mean, rstd = ctx.saved_tensors
        m, n = mean.numel(), weight.numel()
        dx = torch.empty_like(x)
        dw = torch.zeros(n, dtype=torch.float32, device=x.device)
        db = torch.zeros_like(dw) if ctx.has_bias else None
        rows = 16
        layer_backward[(triton.cdiv(m, rows),)](
            dy.contiguous(), x, weight, mean, rstd, dx, dw, db, m, n, rows, ctx.block, num_warps=ctx.warps
        )
        return dx, dw.to(weight.dtype), None if db is None else db.to(weight.dtype), None


def layer_norm(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None, eps: float = 1e-5) -> Any:
    return LayerNorm.apply(x, weight, bias, eps)
