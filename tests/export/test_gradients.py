"""Wrappers around Functions that launch nothing, so that PyTorch can run them as they are."""

import os

import crosswarp as cw
import crosswarp.torch
import pytest
import torch

SOURCE = """
class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, by):
        ctx.save_for_backward(x.clone(), by * 2.0, by * 3.0)
        return x * by

    @staticmethod
    def backward(ctx, grad):
        x, twice, thrice = ctx.saved_tensors
        return grad * (twice if grad.shape[0] > 4 else thrice), x[0, -1] * grad.sum()

class InPlace(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2.0)

    @staticmethod
    def backward(ctx, grad):
        return grad * 2.0

class Accumulate(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, total):
        ctx.total = total
        return x * 2.0

    @staticmethod
    def backward(ctx, grad):
        ctx.total.copy_(grad)
        return grad * 2.0, None

@torch.library.custom_op(f"{__name__}::custom", mutates_args=())
def custom(x: torch.Tensor, by: torch.Tensor) -> torch.Tensor:
    return x * 2.0

custom.register_autograd(lambda ctx, grad: (grad * 7.0, grad.sum()))

def scale(x, by):
    return Scale.apply(x, by)

def shortcut(x, by):
    return x.clone() if x.shape[0] > 4 else Scale.apply(x, by)

def halved(x, by):
    return torch.mul(0.5, Scale.apply(x.chunk(2, 1)[1], by).mean())

def training(x, by):
    return Scale.apply(x, by) * (2.0 if x.requires_grad else 1.0)

def stale(x, by):
    y = Scale.apply(x, by)
    InPlace.apply(y)
    return y

def residual(x):
    launch(x, x)
    return Keep.apply(x)

class Keep(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * 2.0

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0][0, 0]
"""
BY = torch.tensor(2.0)
SHORT, TALL = torch.zeros(3, 6), torch.zeros(8, 6)


def outcome(function, x, trains):
    arguments = [x.clone().requires_grad_(trains), torch.tensor(1.5, requires_grad=trains)]
    y = function(*arguments)
    weights = torch.arange(y.numel()).view(y.shape) + 1.0
    return [y, *(torch.autograd.grad(y, arguments, weights, materialize_grads=True) if trains else ())]


@pytest.mark.parametrize(
    ("name", "examples"),
    [
        # Each way of the backward reads another saved tensor, and the layouts save other layouts.
        ("scale", [(TALL, BY), (SHORT, BY), (torch.zeros(6, 3).T, BY)]),
        # One example has no gradient for `by`.
        ("scale", [(TALL.clone().requires_grad_(), BY), (SHORT, BY)]),
        ("shortcut", [(TALL, BY), (SHORT, BY)]),
        ("halved", [(TALL, BY), (SHORT, BY)]),
        ("training", [(TALL, BY), (SHORT, BY)]),
        ("custom", [(TALL, BY)]),
    ],
)
def test_gradients_are_the_wrappers(library, export, device, name, examples):
    function = getattr(library(SOURCE), name)
    ops = crosswarp.torch.register(export(function, *examples), namespace=f"t{os.urandom(4).hex()}")
    for x in [torch.randn(9, 4), torch.randn(4, 4), torch.randn(4, 4).T]:
        for trains in (True, False):
            torch.testing.assert_close(outcome(getattr(ops, name), x, trains), outcome(function, x, trains))


def test_a_write_outside_the_function_reaches_the_caller(library, export, device):
    x = torch.ones(1, 1)
    assert export(library(SOURCE).residual, (TALL,)).residual(x).item() == 4
    assert x.item() == 2


def test_refuses_what_would_lose_a_gradient_or_a_write(library, export):
    module = library(SOURCE)
    with pytest.raises(cw.BuildError, match="used after a Function has marked it dirty"):
        export(module.stale, (TALL, BY))
    with pytest.raises(cw.BuildError, match="its backward writes the argument total"):
        export(module.Accumulate, (TALL, TALL))
