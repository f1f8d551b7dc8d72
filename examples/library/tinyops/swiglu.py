from typing import Any

import torch
import triton
import triton.language as tl


@triton.jit
def swiglu_forward(gate_ptr, up_ptr, y_ptr, count, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    gate = tl.load(gate_ptr + at, at < count).to(tl.float32)
    tl.store(y_ptr + at, gate * tl.sigmoid(gate) * tl.load(up_ptr + at, at < count), at < count)


@triton.jit
def swiglu_backward(dy_ptr, gate_ptr, up_ptr, count, BLOCK: tl.constexpr):
    """To save memory, it writes each gradient over its input."""
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    dy = tl.load(dy_ptr + at, at < count).to(tl.float32)
    gate = tl.load(gate_ptr + at, at < count).to(tl.float32)
    up = tl.load(up_ptr + at, at < count).to(tl.float32)
    sigmoid = tl.sigmoid(gate)
    tl.store(gate_ptr + at, dy * up * sigmoid * (1 + gate * (1 - sigmoid)), at < count)
    tl.store(up_ptr + at, dy * gate * sigmoid, at < count)


class SwiGLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
        gate, up = gate.contiguous(), up.contiguous()
        y = torch.empty_like(gate)
        swiglu_forward[lambda meta: (triton.cdiv(y.numel(), meta["BLOCK"]),)](gate, up, y, y.numel(), BLOCK=1024)
        ctx.save_for_backward(gate, up)
        return y

    @staticmethod
    def backward(ctx: Any, dy: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        gate, up = ctx.saved_tensors
        swiglu_backward[(triton.cdiv(dy.numel(), 1024),)](dy.contiguous(), gate, up, dy.numel(), BLOCK=1024)
        return gate, up


def swiglu(gate: torch.Tensor, up: torch.Tensor) -> Any:
    return SwiGLU.apply(gate, up)
