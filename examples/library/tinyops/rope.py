from typing import Any

import torch
import triton
import triton.language as tl


@triton.jit
def rotate(
    x_ptr,
    cos_ptr,
    sin_ptr,
    y_ptr,
    strides,
    length,
    HEADS: tl.constexpr,
    HALF: tl.constexpr,
    BLOCK: tl.constexpr,
    SIGN: tl.constexpr,
):
    batch, position = tl.program_id(1).to(tl.int64), tl.program_id(0).to(tl.int64)
    pairs = tl.arange(0, BLOCK)
    inside = pairs < HALF
    cos = tl.load(cos_ptr + position * HALF + pairs, inside).to(tl.float32)
    sin = tl.load(sin_ptr + position * HALF + pairs, inside).to(tl.float32) * SIGN
    for head in range(HEADS):
        source = x_ptr + batch * strides[0] + position * strides[1] + head * strides[2] + pairs
        target = y_ptr + ((batch * length + position) * HEADS + head) * 2 * HALF + pairs
        first, second = tl.load(source, inside), tl.load(source + HALF, inside)
        tl.store(target, first * cos - second * sin, inside)
        tl.store(target + HALF, second * cos + first * sin, inside)


def rotated(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor, sign: int) -> torch.Tensor:
    batch, length, heads, dim = x.shape
    assert dim % 2 == 0
    x = x if x.stride(-1) == 1 else x.contiguous()
    y = torch.empty_like(x, memory_format=torch.contiguous_format)
    block = triton.next_power_of_2(dim // 2)
    rotate[(length, batch)](x, cos, sin, y, x.stride()[:3], length, heads, dim // 2, block, sign, num_warps=1)
    return y


class RoPE(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(cos, sin)
        return rotated(x, cos, sin, 1)

    @staticmethod
    def backward(ctx: Any, dy: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        cos, sin = ctx.saved_tensors
        return rotated(dy, cos, sin, -1), None, None


def rope(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> Any:
    """`x` is [batch, length, heads, dim], and the tables are [length, dim / 2]."""
    return RoPE.apply(x, cos, sin)
