"""PyTorch's views, over symbolic sizes. Each comparison that the sizes do not settle becomes a condition."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..algebra import Value, apply, product
from ..symbolic import Number, unwrapped
from .record import Shape, View, contiguous_strides
from .tracer import tracer


def numbers(values: Sequence[Value]) -> list[Any]:
    return [tracer().made(value) for value in values]


def sizes_in(given: Sequence[Any]) -> list[Any]:
    """From `f(a, b)` or `f((a, b))`."""
    listed = given[0] if len(given) == 1 and isinstance(given[0], (tuple, list)) else given
    return [size + 0 if type(size) is Number and isinstance(size, int) else operator.index(size) for size in listed]


def axis_of(axis: Any, rank: int) -> int:
    if not -max(rank, 1) <= (axis := operator.index(axis)) < max(rank, 1):
        raise IndexError(f"dimension {axis} is out of range for a tensor of rank {rank}")
    return int(axis % max(rank, 1))


def contiguity(view: View) -> Value:
    """The condition under which PyTorch calls it contiguous."""
    condition: Value = True
    for size, stride, wanted in zip(view.shape, view.strides, contiguous_strides(view.shape)):
        condition = apply("and", condition, apply("or", apply("==", stride, wanted), apply("==", size, 1)))
    return apply("or", condition, apply("==", view.size, 0))


def resolved_shape(view: View, sizes: list[Any]) -> Shape:
    [total] = numbers([view.size])
    unknown = [axis for axis, size in enumerate(sizes) if size < 0]
    rest = math.prod(size for axis, size in enumerate(sizes) if axis not in unknown)
    if len(unknown) == 1 and sizes[unknown[0]] == -1 and rest > 0 and total % rest == 0:
        sizes[unknown[0]] = total // rest
    elif unknown or rest != total:
        raise RuntimeError(
            f"shape {list(map(tracer().example, sizes))} is invalid for {tracer().example(total)} elements"
        )
    return tuple(map(unwrapped, sizes))


def reshaped(view: View, shape: Shape) -> View | None:
    """None if it would need a copy."""
    if view.is_contiguous or shape == view.shape:
        return view.reshaped(shape)
    example = tracer().example
    runs: list[tuple[Value, Value]] = []  # Of axes that step evenly, from the last: the size and the stride.
    needed: list[Value] = []
    for size, stride in zip(reversed(view.shape), reversed(view.strides)):
        follows = apply("==", stride, product(runs[-1])) if runs else False
        if example(follows) or (runs and size == 1):
            needed.append(size == 1 or follows)
            runs[-1] = apply("*", runs[-1][0], size), runs[-1][1]
        elif size != 1:
            runs.append((size, stride))
    strides: list[Value] = []
    left = list(shape)
    for place, (size, stride) in enumerate(runs):
        counts = range(len(left) + 1) if place + 1 < len(runs) else [len(left)]
        tests = {count: apply("==", product(left[len(left) - count :]), size) for count in counts}
        fitting = sorted((count for count in tests if example(tests[count])), key=lambda it: tests[it] is not True)
        if not fitting:
            return None
        needed.append(tests[fitting[0]])
        for _ in range(fitting[0]):
            strides.insert(0, stride)
            stride = apply("*", stride, left.pop())
    for condition in needed:
        tracer().require(condition)
    return view.reshaped(shape, tuple(strides))


def unsqueezed(view: View, axis: int) -> View:
    stride = apply("*", view.shape[axis], view.strides[axis]) if axis < len(view.shape) else 1
    return view.reshaped(
        (*view.shape[:axis], 1, *view.shape[axis:]), (*view.strides[:axis], stride, *view.strides[axis:])
    )


def expanded(view: View, sizes: list[Any]) -> View:
    if len(sizes) < len(view.shape):
        raise RuntimeError(f"a tensor of rank {len(view.shape)} cannot be expanded to {len(sizes)} sizes")
    while len(view.shape) < len(sizes):
        view = unsqueezed(view, 0)
    shape, strides = list(view.shape), list(view.strides)
    for axis, (own, wanted) in enumerate(zip(numbers(shape), sizes)):
        if wanted < 0 or (shape[axis] != 1 and own == wanted):
            continue
        if own != 1:
            raise RuntimeError(f"size {tracer().example(own)} cannot be expanded to {tracer().example(wanted)}")
        shape[axis], strides[axis] = unwrapped(wanted), 0
    step = [f"expand({', '.join(['{}', *map(str, shape)])})"] * (tuple(shape) != view.shape)
    return replace(view, shape=tuple(shape), strides=tuple(strides), path=(*view.path, *step))


def selected(view: View, axis: int, index: Any) -> View:
    [size] = numbers([view.shape[axis]])
    index = index + size if index < 0 else index
    if not 0 <= tracer().example(index) < tracer().example(size):  # A step refuses any other call like it.
        raise IndexError(f"index {tracer().example(index)} is outside an axis of size {tracer().example(size)}")
    tracer().require(apply(">=", unwrapped(index), 0))
    return _indexed(view, axis, unwrapped(index), str(unwrapped(index)), (), ())


def sliced(view: View, axis: int, part: slice) -> View:
    [size] = numbers([view.shape[axis]])
    step = 1 if part.step is None else operator.index(part.step)
    if step <= 0:
        raise ValueError("step must be greater than zero")

    def bound(given: Any, otherwise: Any) -> Any:
        if given is None:
            return otherwise
        return max(given + size, 0) if given < 0 else given if given <= size else size

    start = bound(part.start, 0)
    stop = max(bound(part.stop, size), start)
    length = unwrapped((stop - start + step - 1) // step)
    if length == view.shape[axis] and step == 1:
        return view
    text = f"{unwrapped(start)}:{unwrapped(stop)}" + f":{step}" * (step != 1)
    return _indexed(view, axis, unwrapped(start), text, (length,), (apply("*", view.strides[axis], step),))


def _indexed(view: View, axis: int, start: Value, text: str, size: Shape, stride: Shape) -> View:
    return View(
        view.buffer,
        (*view.shape[:axis], *size, *view.shape[axis + 1 :]),
        (*view.strides[:axis], *stride, *view.strides[axis + 1 :]),
        apply("+", view.offset, apply("*", start, view.strides[axis])),
        (*view.path, f"{{}}[{':, ' * axis}{text}]"),
    )


def subscripted(view: View, key: Any) -> View:
    items = list(key) if isinstance(key, tuple) else [key]
    if not all(it is None or it is ... or isinstance(it, (slice, int)) for it in items) or bool in map(type, items):
        tracer().refuse("this index gathers elements, which only a kernel can do here: use integers and slices")
    axis = 0
    for item in items:
        if item is ...:
            axis = len(view.shape) - sum(it is not None for it in items[[it is ... for it in items].index(True) + 1 :])
        elif item is None:
            view, axis = unsqueezed(view, axis), axis + 1
        elif isinstance(item, slice):
            view, axis = sliced(view, axis, item), axis + 1
        else:
            view = selected(view, axis, item)
    return view
