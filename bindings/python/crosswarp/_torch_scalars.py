"""A tensor that is passed for an operator's scalar.

PyTorch turns it into a number before any kernel of the operator runs, and so cuts it from autograd and from a trace.
The last place where it can be seen is the function that an operator's Python object calls.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from crosswarp import _torch_private as private
from crosswarp._errors import refusal
from crosswarp._torch_objections import tangent_objection
from crosswarp._torch_operator import Operator


def guard_scalars(operator: Operator, schema: Any, call: Callable[..., Any]) -> Callable[..., Any]:
    """`call`, the function of the operator's Python object, with its scalars checked first."""
    scalars = [
        (place, parameter.name)
        for place, parameter in enumerate(schema.arguments)
        if not operator.is_tensor(operator.inputs[place])
    ]
    title = operator.title

    @functools.wraps(call)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        for place, name in scalars:
            value = args[place] if place < len(args) else kwargs.get(name)
            if type(value) not in (float, int) and isinstance(value, torch.Tensor) and (loss := _loss(value)):
                problem = f"{name} is a Tensor, but must be a number, which would lose {loss}"
                raise refusal(title, f"{problem}; pass its item(), or make {name} a tensor in the contract", name)
        return call(*args, **kwargs)

    return guarded if scalars else call


def _loss(tensor: torch.Tensor) -> str | None:
    if private.get_tracing_state() is not None:
        return "its place in the trace"
    if (tensor.requires_grad and torch.is_grad_enabled()) or private.is_grad_tracking_wrapper(tensor):
        return "its gradient"
    return "its tangent" if tangent_objection(tensor) else None
