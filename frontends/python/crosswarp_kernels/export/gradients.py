"""Autograd, as far as a wrapper needs it: its `torch.autograd.Function`s, and the views, casts and sums around them."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch

from .operations import OPERATIONS
from .tensor import Traced
from .tracer import Unexportable, tracer
from .views import axis_of, sizes_in

FORWARD_ONLY = "To export only the forward, call export under torch.no_grad()"


@dataclass
class _Node:
    place: str
    inputs: list[Any]
    outputs: list[Any]
    backward: Callable[..., Any] | None  # From the outputs' gradients, which may be None, to the inputs'.
    is_function: bool = False


@contextmanager
def _unrecorded() -> Iterator[None]:
    tape, tracer().tape = tracer().tape, None
    try:
        with torch.no_grad():
            yield
    finally:
        tracer().tape = tape


def _tensors_in(value: Any) -> list[Traced]:
    if isinstance(value, (tuple, list)):
        return [tensor for item in value for tensor in _tensors_in(item)]
    return [value] if isinstance(value, Traced) else []


def _record(
    inputs: list[Any], outputs: list[Any], backward: Callable[..., Any] | None, *, is_function: bool = False
) -> None:
    tape = tracer().tape
    if tape is not None and torch.is_grad_enabled() and any(it.requires_grad for it in _tensors_in(inputs)):
        for output in _tensors_in(outputs):
            output.requires_grad = output.is_floating_point()
        tape.append(_Node(tracer().place(), inputs, outputs, backward, is_function))


def check_fresh(tensors: Iterable[Traced]) -> None:
    """Autograd would move the history of every view of a tensor that a Function has marked dirty."""
    if tracer().tape is not None and any(
        it.requires_grad and it.epoch != tracer().epochs[it.traced.buffer] for it in tensors
    ):
        tracer().refuse(
            f"a tensor is used after a Function has marked it dirty: use what that returned. {FORWARD_ONLY}"
        )


def operate(name: str, *arguments: Any, **keywords: Any) -> Any:
    function, kind = OPERATIONS[name]
    try:
        bound = inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        tracer().refuse(f"{name} cannot be exported with these arguments: {error}")
    with _unrecorded():
        result = function(*arguments, **keywords)
    inputs = _tensors_in([arguments, list(keywords.values())])
    if kind != "make":
        check_fresh(inputs)
    if kind == "write":  # It changes the history of every view of that memory.
        if tracer().tape is not None and torch.is_grad_enabled() and any(it.requires_grad for it in inputs):
            tracer().tape.append(_Node(tracer().place(), inputs, [], None))  # type: ignore[union-attr]
    elif kind != "make" and result is not bound.args[0]:
        given = list(bound.args)
        if kind == "scale" and not getattr(given[0], "requires_grad", False):
            given.reverse()
        inputs = given[:1] if kind in ("reshape", "copy") else _tensors_in(given)
        is_plain = kind != "other" and not any(it.requires_grad for it in inputs[1:])
        _record(
            inputs,
            _tensors_in(result),
            (lambda *it: [_derivative(name, it, *given, **bound.kwargs)]) if is_plain else None,
        )
    return result


def _derivative(name: str, gradients: tuple[Any, ...], x: Traced, *rest: Any, **keywords: Any) -> Any:
    function, kind = OPERATIONS[name]
    if kind == "view":
        whole: Any = x.new_zeros(x.shape)
        for part, gradient in zip(_tensors_in(function(whole, *rest, **keywords)), gradients):
            part.copy_(0 if gradient is None else gradient)
        return whole
    [gradient] = gradients
    if kind == "sum":
        dim: Any = next((it for it in (*rest[:1], keywords.get("dim"), keywords.get("axis")) if it is not None), [])
        axes = {axis_of(it, x.ndim) for it in sizes_in([dim])} or set(range(x.ndim))
        kept = gradient.reshape([1 if axis in axes else size for axis, size in enumerate(x.shape)])
        scaled = kept / math.prod(x.shape[axis] for axis in axes) if name == "mean" else kept
        return scaled.expand(x.shape)
    if kind == "scale":
        gradient = function(gradient, *rest, **keywords)
        return gradient.sum() if gradient.ndim > x.ndim else gradient
    return gradient


class _Context:
    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self.saved_tensors: tuple[Any, ...] = ()
        self.non_differentiable: tuple[Any, ...] = ()
        self.materialize_grads = True

    def save_for_backward(self, *tensors: Any) -> None:
        self.saved_tensors = tensors

    def save_for_forward(self, *tensors: Any) -> None:
        """Forward mode is not exported."""

    def mark_non_differentiable(self, *tensors: Any) -> None:
        self.non_differentiable = tensors

    def mark_dirty(self, *tensors: Traced) -> None:
        tracer().trace.dirty.update(tensor.traced.buffer for tensor in tensors)
        tracer().epochs.update(tensor.traced.buffer for tensor in tensors)

    def set_materialize_grads(self, value: bool) -> None:
        self.materialize_grads = value


def takes_context(function: Any) -> bool:
    return function.setup_context is torch.autograd.Function.setup_context


def apply_function(function: Any, *arguments: Any, **keywords: Any) -> Any:
    """In place of `Function.apply`. Arguments may be given by name, as `functools.partial` gives them."""
    first = [None] * takes_context(function)
    bound = inspect.signature(function.forward).bind(*first, *arguments, **keywords)
    bound.apply_defaults()
    inputs = list(bound.args[len(first) :])
    is_recording = tracer().tape is not None and torch.is_grad_enabled()
    context = _Context(tuple(is_recording and isinstance(it, Traced) and it.requires_grad for it in inputs))
    check_fresh(_tensors_in(inputs))
    tracer().functions += 1
    with _unrecorded():
        result = function.forward(*[context] * len(first), *inputs, **bound.kwargs)
        if not first:
            function.setup_context(context, tuple(inputs), result)
    tracer().functions -= 1
    given = list(result) if isinstance(result, tuple) else [result]
    outputs = [it.detach() if isinstance(it, Traced) else it for it in given]

    def backward(*gradients: Any) -> Any:
        zeros = [
            it.new_zeros(it.shape) if isinstance(it, Traced) and context.materialize_grads else None for it in given
        ]
        return function.backward(context, *(zero if it is None else it for it, zero in zip(gradients, zeros)))

    if function.backward is not torch.autograd.Function.backward:
        _record(inputs, outputs, backward, is_function=True)
    for output, own in zip(outputs, given):
        if any(own is it for it in context.non_differentiable):
            output.requires_grad = False
    return tuple(outputs) if isinstance(result, tuple) else outputs[0]


def call_custom_op(op: Any, *arguments: Any, **keywords: Any) -> Any:
    """In place of the call of a `torch.library.custom_op`, whose own Python function is traced."""
    if len(op._backend_fns) > 1:
        tracer().refuse(f"{op._qualname} has a kernel for each of several devices: export the one for CUDA itself")
    body = op._init_fn
    if op._backward_fn is None:
        with _unrecorded():
            return body(*arguments, **keywords)
    setup = op._setup_context_fn or (lambda *_: None)
    return apply_function(
        SimpleNamespace(forward=body, setup_context=setup, backward=op._backward_fn), *arguments, **keywords
    )


def trace_backward(inputs: dict[str, Traced], results: dict[str, Traced]) -> None:
    """A path that has no Function needs a backward only if another example's has one, so it may go without."""
    nodes, tracer().tape = tracer().tape or [], None
    reached = {id(it) for it in results.values() if it.requires_grad}
    used = []
    for node in reversed(nodes):
        if not node.outputs or any(id(it) in reached for it in node.outputs):
            reached |= {id(it) for it in _tensors_in(node.inputs) if it.requires_grad}
            used.append(node)
    tracer().trace.has_function = any(node.is_function for node in used)
    try:
        _follow(used, inputs, results)
    except Unexportable:
        if tracer().trace.has_function:
            raise
        tracer().trace.backward = None


def _follow(used: list[_Node], inputs: dict[str, Traced], results: dict[str, Traced]) -> None:
    phase = tracer().begin_backward()
    gradients: dict[int, Any] = {}

    def give(tensor: Traced, gradient: Any, place: str) -> None:
        if id(tensor) in gradients:
            tracer().refuse(
                f"autograd would add two gradients of one tensor, which no step does. {FORWARD_ONLY}", place
            )
        if not isinstance(gradient, Traced) or gradient.numel() != tensor.numel():
            tracer().refuse("this gives a gradient that does not have its input's shape", place)
        gradients[id(tensor)] = gradient.reshape(tensor.shape).to(tensor.dtype)

    with torch.no_grad():
        for name, result in results.items():
            if result.requires_grad:
                phase.given[name] = tracer().allocate(result.traced.buffer.dtype, result.traced.shape)
                give(result, Traced.of(phase.given[name]), used[0].place if used else "")
        for node in used:
            arrived = [gradients.get(id(it)) for it in node.outputs]
            if node.outputs and all(it is None for it in arrived):
                continue
            if node.backward is None:
                tracer().refuse(
                    f"the gradient of this cannot be exported: move it into the Function. {FORWARD_ONLY}", node.place
                )
            # A backward may assume that its gradients are contiguous, as those of the operator are.
            found = node.backward(*(it.contiguous() if it is not None and node.is_function else it for it in arrived))
            for tensor, gradient in zip(node.inputs, found if isinstance(found, (tuple, list)) else [found]):
                if gradient is not None and isinstance(tensor, Traced) and tensor.requires_grad:
                    give(tensor, gradient, node.place)
    phase.results = {name: gradients[id(it)].traced for name, it in inputs.items() if id(it) in gradients}
    if not phase.results:
        tracer().trace.backward = None
