from typing import Any

import torch
import triton
import triton.language as tl

BLOCK = 2048


@triton.jit
def entropy_forward(
    logits_ptr, labels_ptr, losses_ptr, lse_ptr, stride, ignored, VOCAB: tl.constexpr, BLOCK: tl.constexpr
):
    row = tl.program_id(0).to(tl.int64)
    logits_ptr += row * stride
    top, total = -float("inf"), 0.0
    for start in range(0, VOCAB, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        logits = tl.load(logits_ptr + columns, columns < VOCAB, -float("inf")).to(tl.float32)
        higher = tl.maximum(top, tl.max(logits))
        total = total * tl.exp(top - higher) + tl.sum(tl.exp(logits - higher))
        top = higher
    lse = top + tl.log(total)
    label = tl.load(labels_ptr + row)
    chosen = tl.load(logits_ptr + label, (label >= 0) & (label < VOCAB), float("nan")).to(tl.float32)
    tl.store(losses_ptr + row, tl.where(label == ignored, 0.0, lse - chosen))
    tl.store(lse_ptr + row, lse)


@triton.jit
def entropy_backward(
    dlosses_ptr, logits_ptr, labels_ptr, lse_ptr, dlogits_ptr, stride, ignored, VOCAB: tl.constexpr, BLOCK: tl.constexpr
):
    row = tl.program_id(0).to(tl.int64)
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    label = tl.load(labels_ptr + row)
    scale = tl.where(label == ignored, 0.0, tl.load(dlosses_ptr + row))
    logits = tl.load(logits_ptr + row * stride + columns, columns < VOCAB).to(tl.float32)
    gradient = tl.exp(logits - tl.load(lse_ptr + row)) - (columns == label).to(tl.float32)
    tl.store(dlogits_ptr + row * VOCAB + columns, gradient * scale, columns < VOCAB)


class CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: torch.Tensor, labels: torch.Tensor, ignore_index: int) -> torch.Tensor:
        rows, vocab = logits.shape
        logits = logits if logits.stride(1) == 1 else logits.contiguous()
        losses = torch.empty(rows, dtype=torch.float32, device=logits.device)
        lse = torch.empty_like(losses)
        entropy_forward[(rows,)](logits, labels, losses, lse, logits.stride(0), ignore_index, vocab, BLOCK)
        ctx.save_for_backward(logits, labels, lse)
        ctx.ignore_index = ignore_index
        return losses

    @staticmethod
    def backward(ctx: Any, dlosses: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        logits, labels, lse = ctx.saved_tensors
        rows, vocab = logits.shape
        dlogits = logits.new_empty((rows, vocab))
        entropy_backward[(rows, triton.cdiv(vocab, BLOCK))](
            dlosses.contiguous(), logits, labels, lse, dlogits, logits.stride(0), ctx.ignore_index, vocab, BLOCK
        )
        return dlogits, None, None


def cross_entropy(logits: torch.Tensor, labels: torch.Tensor, ignore_index: int = -100, reduction: str = "none") -> Any:
    losses = CrossEntropy.apply(logits.view(-1, logits.size(-1)), labels.flatten(), ignore_index)
    return losses.sum() if reduction == "sum" else losses.view(labels.shape)
