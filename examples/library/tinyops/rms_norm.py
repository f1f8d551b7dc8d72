from typing import Any

import torch
import triton
import triton.language as tl

from .rows import row_settings


@triton.jit
def rms_forward(x_ptr, weight_ptr, y_ptr, rstd_ptr, x_stride, width, eps, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    x = tl.load(x_ptr + row * x_stride + columns, inside, 0.0).to(tl.float32)
    rstd = tl.rsqrt(tl.sum(x * x) / width + eps)
    tl.store(rstd_ptr + row, rstd)
    tl.store(y_ptr + row * width + columns, x * rstd * tl.load(weight_ptr + columns, inside), inside)


@triton.jit
def rms_backward(dy_ptr, x_ptr, weight_ptr, rstd_ptr, dx_ptr, parts_ptr, x_stride, rows, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    weight = tl.load(weight_ptr + columns, inside, 0.0).to(tl.float32)
    part = tl.zeros([BLOCK], tl.float32)
    for row in range(tl.program_id(0).to(tl.int64), rows, tl.num_programs(0)):
        rstd = tl.load(rstd_ptr + row)
        unit = tl.load(x_ptr + row * x_stride + columns, inside, 0.0).to(tl.float32) * rstd
        dy = tl.load(dy_ptr + row * width + columns, inside, 0.0).to(tl.float32)
        part += dy * unit
        dx = (dy * weight - unit * tl.sum(dy * weight * unit) / width) * rstd
        tl.store(dx_ptr + row * width + columns, dx, inside)
    tl.store(parts_ptr + tl.program_id(0) * width + columns, part, inside)


class RMSNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weight: torch.Tensor, eps: float) -> torch.Tensor:
        flat = x.reshape(-1, x.shape[-1])
        if flat.stride(1) != 1:
            flat = flat.contiguous()
        rows, width = flat.shape
        y = torch.empty((rows, width), dtype=x.dtype, device=x.device)
        rstd = torch.empty(rows, dtype=torch.float32, device=x.device)
        block, warps = row_settings(width)
        rms_forward[(rows,)](flat, weight, y, rstd, flat.stride(0), width, eps, BLOCK=block, num_warps=warps)
        ctx.save_for_backward(flat, weight, rstd)
        return y.view(x.shape)

    @staticmethod
    def backward(ctx: Any, dy: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        x, weight, rstd = ctx.saved_tensors
        rows, width = x.shape
        programs = min(rows, torch.cuda.get_device_properties(x.device).multi_processor_count)
        dx = torch.empty(dy.shape, dtype=x.dtype, device=x.device)
        parts = torch.empty((programs, width), dtype=torch.float32, device=x.device)
        block, warps = row_settings(width)
        rms_backward[(programs,)](
            dy.contiguous(), x, weight, rstd, dx, parts, x.stride(0), rows, width, BLOCK=block, num_warps=warps
        )
        return dx, parts.sum(0).to(weight.dtype), None


def rms_norm(x: torch.Tensor, weight: torch.Tensor, eps: float = 1e-6) -> Any:
    return RMSNorm.apply(x, weight, eps)
