"""The PyTorch functions and methods that can be exported, as views, allocations and built-in steps.

Each has PyTorch's name and parameters, and a kind by which gradients.py knows its derivative.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch

from ..algebra import Expr, Value, apply
from ..symbolic import unwrapped
from . import views
from .record import BuiltIn, View, inverse
from .tensor import Traced, dtype_name
from .tracer import tracer
from .views import axis_of, sizes_in

# Each name's function, and its kind: reshape, view, copy, scale, sum, write, make or other.
OPERATIONS: dict[str, tuple[Callable[..., Any], str]] = {}


def _as(kind: str, *names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        OPERATIONS.update(dict.fromkeys(names or [function.__name__.lstrip("_")], (function, kind)))
        return function

    return register


def _number(value: Any) -> Value:
    if isinstance(value, torch.Tensor) or not isinstance(value, (int, float)):
        tracer().refuse(f"a number is wanted here, but this is a {type(value).__name__}")
    return unwrapped(value + 0 if isinstance(value, bool) else value)


def step(name: str, *arguments: Any, target: View) -> Traced:
    for view in (*arguments, target):
        if (
            isinstance(view, View)
            and view.buffer.dtype.startswith("f8")
            and (name != "copy" or target.buffer.dtype != arguments[0].buffer.dtype)
        ):
            tracer().refuse(f"the built-in step {name} does not compute with {view.buffer.dtype}: do that in a kernel")
    tracer().add(BuiltIn(name, arguments, target))
    return Traced.of(target)


def _as_dtype(given: Any) -> Any:
    return {bool: torch.bool, int: torch.int64, float: torch.float64}.get(given, given)


def _new(sizes: Any, dtype: Any, *, is_zeroed: bool = False) -> View:
    shape = tuple(map(unwrapped, sizes))
    return tracer().allocate(dtype_name(_as_dtype(dtype) or torch.get_default_dtype()), shape, is_zeroed=is_zeroed)


def _new_like(x: Traced, dtype: Any, memory_format: Any = None, *, is_zeroed: bool = False) -> View:
    """PyTorch keeps the order of the strides."""
    if memory_format not in (None, torch.preserve_format, torch.contiguous_format):
        tracer().refuse(f"{memory_format} cannot be exported: permute the tensor instead")
    order = list(range(x.ndim))
    if memory_format is not torch.contiguous_format and 0 not in x.traced.strides:
        order = x.traced.dense_order or sorted(order, key=lambda axis: -tracer().example(x.traced.strides[axis]))
    return _new([x.shape[axis] for axis in order], dtype or x.dtype, is_zeroed=is_zeroed).permuted(inverse(order))


def _filled(make: Callable[..., View], value: Any) -> Any:
    if value is None or (type(value) in (bool, int, float) and str(float(value)) == "0.0"):
        return Traced.of(make(is_zeroed=value is not None))
    return _fill_(Traced.of(make()), value)


def _dtype_for(value: Any) -> Any:
    return torch.bool if isinstance(value, bool) else torch.int64 if isinstance(value, int) else None


def _add_makers(name: str, value: Any) -> None:
    def plain(*sizes: Any, size: Any = None, dtype: Any = None, **more: Any) -> Any:
        return _full(
            sizes_in(sizes if size is None else [size]), value, dtype=dtype or torch.get_default_dtype(), **more
        )

    def like(input: Traced, **more: Any) -> Any:
        return _full_like(input, value, **more)

    def beside(x: Traced, *sizes: Any, dtype: Any = None, **more: Any) -> Any:
        return plain(*sizes, dtype=dtype or x.dtype, **more)

    OPERATIONS.update({name: (plain, "make"), f"{name}_like": (like, "make"), f"new_{name}": (beside, "make")})


for _name, _value in {"empty": None, "zeros": 0, "ones": 1}.items():
    _add_makers(_name, _value)


@_as("make")
def _full(
    size: Any,
    fill_value: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    layout: Any = None,
    requires_grad: bool = False,
    pin_memory: Any = None,
) -> Any:
    return _filled(lambda **more: _new(sizes_in([size]), dtype or _dtype_for(fill_value), **more), fill_value)


@_as("make")
def _full_like(
    input: Traced,
    fill_value: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    layout: Any = None,
    requires_grad: bool = False,
    memory_format: Any = None,
) -> Any:
    return _filled(lambda **more: _new_like(input, dtype, memory_format, **more), fill_value)


@_as("make")
def _new_full(x: Traced, size: Any, fill_value: Any, *, dtype: Any = None, **more: Any) -> Any:
    return _full(size, fill_value, dtype=dtype or x.dtype, **more)


@_as("make", "detach", "data")
def _detach(x: Traced) -> Traced:
    return Traced.of(x.traced)


@_as("write")
def _fill_(x: Traced, value: Any) -> Any:
    if isinstance(value, Traced):
        return _copy_(x, value)
    number = _number(value)
    if not x.is_floating_point():
        number = int(bool(value)) if x.dtype is torch.bool else unwrapped(math.trunc(value))
    if number != number:
        tracer().refuse("a contract cannot write NaN: store it in the kernel")
    step("fill", number, target=x.traced)
    return x


@_as("write")
def _zero_(x: Traced) -> Any:
    return _fill_(x, 0)


@_as("write")
def _copy_(x: Traced, src: Any, non_blocking: bool = False) -> Any:
    if not isinstance(src, Traced):
        return _fill_(x, src)
    if src.traced != x.traced:
        step("copy", views.expanded(src.traced, list(x.shape)), target=x.traced)
    return x


@_as("write", "__setitem__")
def _set_item(x: Traced, key: Any, value: Any) -> None:
    _copy_(Traced.of(views.subscripted(x.traced, key)), value)


@_as("copy")
def _clone(input: Traced, *, memory_format: Any = None) -> Traced:
    return step("copy", input.traced, target=_new_like(input, None, memory_format))


@_as("copy")
def _contiguous(x: Traced, memory_format: Any = torch.contiguous_format) -> Any:
    condition = views.contiguity(x.traced)
    if memory_format is torch.contiguous_format and tracer().example(condition):
        tracer().require(condition)
        return x
    made = _clone(x, memory_format=memory_format)
    if isinstance(condition, Expr):
        tracer().trace.needless_copies.append((condition, x.traced.buffer, made.traced.buffer))
    return made


@_as("copy", "to", "type_as", "cuda")
def _to(
    x: Traced, *targets: Any, copy: bool = False, memory_format: Any = None, non_blocking: bool = False, **named: Any
) -> Traced:
    dtype = x.dtype
    for target in (*targets, *named.values()):
        if isinstance(target, torch.Tensor):
            dtype = target.dtype
        elif isinstance(_as_dtype(target), torch.dtype):
            dtype = _as_dtype(target)
        elif not isinstance(target, (str, torch.device, int, type(None))):
            tracer().refuse(f"{target} is no torch.dtype, and no device")
        elif isinstance(target, (str, torch.device)) and torch.device(target).type != "cuda":
            tracer().refuse("this reads a tensor's values back to the host, which an operator cannot do")
    if dtype is x.dtype and not copy:
        return x if memory_format in (None, torch.preserve_format) else _contiguous(x, memory_format)
    return step("copy", x.traced, target=_new_like(x, dtype, memory_format))


OPERATIONS["type"] = (lambda x, dtype, non_blocking=False: _to(x, dtype), "copy")
for _name in ("float", "half", "bfloat16", "double", "int", "long", "bool"):
    OPERATIONS[_name] = (lambda x, name=_name: _to(x, getattr(torch, name)), "copy")


@_as("reshape")
def _view(x: Traced, *sizes: Any, size: Any = None) -> Traced:
    if len(sizes) == 1 and isinstance(sizes[0], torch.dtype):
        tracer().refuse("a view cannot change the dtype: cast the pointer in the kernel")
    made = views.reshaped(x.traced, views.resolved_shape(x.traced, sizes_in(sizes if size is None else [size])))
    if made is None:
        raise RuntimeError("view size is not compatible with input tensor's size and stride")
    return Traced.of(made)


@_as("reshape")
def _reshape(input: Traced, *sizes: Any, shape: Any = None) -> Traced:
    wanted = views.resolved_shape(input.traced, sizes_in(sizes if shape is None else [shape]))
    if (view := views.reshaped(input.traced, wanted)) is not None:
        return Traced.of(view)
    made = _clone(input, memory_format=torch.contiguous_format).traced
    for value in (*input.traced.shape, *input.traced.strides, *wanted):  # With another, it might have been a view.
        if isinstance(differs := apply("!=", value, tracer().example(value)), Expr):
            tracer().trace.needless_copies.append((differs, input.traced.buffer, made.buffer))
    return Traced.of(made.reshaped(wanted))


OPERATIONS["view_as"] = (lambda x, other: _view(x, other.shape), "reshape")
OPERATIONS["reshape_as"] = (lambda x, other: _reshape(x, other.shape), "reshape")


@_as("reshape", "flatten", "ravel")
def _flatten(input: Traced, start_dim: Any = 0, end_dim: Any = -1) -> Any:
    first, past = axis_of(start_dim, input.ndim), axis_of(end_dim, input.ndim) + 1
    return _reshape(input, (*input.shape[:first], input.shape[first:past].numel(), *input.shape[past:]))


@_as("reshape")
def _unflatten(input: Traced, dim: Any, sizes: Any) -> Any:
    axis = axis_of(dim, input.ndim)
    return _view(input, (*input.shape[:axis], *sizes, *input.shape[axis + 1 :]))


@_as("reshape")
def _unsqueeze(input: Traced, dim: Any) -> Traced:
    return Traced.of(views.unsqueezed(input.traced, axis_of(dim, input.ndim + 1)))


@_as("reshape")
def _squeeze(input: Traced, dim: Any = None) -> Traced:
    view = input.traced
    for axis in reversed(_axes(input, dim)):
        view = views.selected(view, axis, 0) if input.shape[axis] == 1 else view
    return Traced.of(view)


def _axes(x: Traced, dim: Any) -> list[int]:
    chosen = [] if dim is None or x.ndim == 0 else sizes_in([dim])
    return sorted({axis_of(it, x.ndim) for it in chosen}) or list(range(x.ndim))


@_as("view")
def _permute(input: Traced, *order: Any, dims: Any = None) -> Traced:
    axes = [axis_of(it, input.ndim) for it in sizes_in(order if dims is None else [dims])]
    if sorted(axes) != list(range(input.ndim)):
        raise RuntimeError(f"{axes} is no order of {input.ndim} axes")
    return Traced.of(input.traced.permuted(axes))


@_as("view", "transpose", "swapaxes", "swapdims")
def _transpose(input: Traced, dim0: Any, dim1: Any) -> Any:
    first, second = axis_of(dim0, input.ndim), axis_of(dim1, input.ndim)
    return _permute(input, [{first: second, second: first}.get(axis, axis) for axis in range(input.ndim)])


@_as("view", "movedim", "moveaxis")
def _movedim(input: Traced, source: Any, destination: Any) -> Any:
    moved = {
        axis_of(to, input.ndim): axis_of(it, input.ndim) for it, to in zip(sizes_in([source]), sizes_in([destination]))
    }
    rest = iter(axis for axis in range(input.ndim) if axis not in moved.values())
    return _permute(input, [moved[axis] if axis in moved else next(rest) for axis in range(input.ndim)])


OPERATIONS["t"] = OPERATIONS["T"] = (lambda x: _permute(x, list(reversed(range(x.ndim)))), "view")
OPERATIONS["mT"] = (lambda x: _transpose(x, -2, -1), "view")
OPERATIONS["__getitem__"] = (lambda x, key: Traced.of(views.subscripted(x.traced, key)), "view")
OPERATIONS["expand"] = OPERATIONS["broadcast_to"] = (
    lambda x, *sizes: Traced.of(views.expanded(x.traced, sizes_in(sizes))),
    "other",
)
OPERATIONS["expand_as"] = (lambda x, other: x.expand(other.shape), "other")


@_as("view")
def _select(input: Traced, dim: Any, index: Any) -> Traced:
    return Traced.of(views.selected(input.traced, axis_of(dim, input.ndim), index))


@_as("view")
def _narrow(input: Traced, dim: Any, start: Any, length: Any) -> Traced:
    axis = axis_of(dim, input.ndim)
    start = start + input.shape[axis] if start < 0 else start
    if not 0 <= start <= start + length <= input.shape[axis]:
        raise RuntimeError("narrow: start + length exceeds the dimension's size")
    return Traced.of(views.sliced(input.traced, axis, slice(start, start + length)))


@_as("view")
def _split(tensor: Traced, split_size: Any, dim: Any = 0) -> tuple[Traced, ...]:
    size, sizes = tensor.size(dim), split_size
    if not isinstance(sizes, (tuple, list)):
        count = int((size + split_size - 1) // split_size)
        sizes = [*[split_size] * (count - 1), size - (count - 1) * split_size]
    if sum(sizes) != size:
        raise RuntimeError("split: the sizes do not sum to the dimension's size")
    return tuple(_narrow(tensor, dim, sum(sizes[:index]), length) for index, length in enumerate(sizes))


@_as("view")
def _chunk(input: Traced, chunks: Any, dim: Any = 0) -> Any:
    size = input.size(dim)
    return _split(input, [size // chunks] * chunks if size % chunks == 0 and size > 0 else size // chunks + 1, dim)


@_as("view")
def _unbind(input: Traced, dim: Any = 0) -> tuple[Traced, ...]:
    return tuple(_select(input, dim, index) for index in range(input.size(dim)))


@_as("other", "cat", "concat")
def _cat(tensors: Any, dim: Any = 0) -> Traced:
    axis, dtype = axis_of(dim, tensors[0].ndim), tensors[0].dtype
    before, after = tensors[0].shape[:axis], tensors[0].shape[axis + 1 :]
    if any(it.dtype is not dtype or (it.shape[:axis], it.shape[axis + 1 :]) != (before, after) for it in tensors):
        tracer().refuse("only tensors of one dtype, whose other sizes agree, can be joined")
    made = Traced.of(_new([*before, sum(it.shape[axis] for it in tensors), *after], dtype))
    for part, tensor in zip(_split(made, [it.shape[axis] for it in tensors], axis), tensors):
        _copy_(part, tensor)
    return made


OPERATIONS["stack"] = (lambda tensors, dim=0: _cat([_unsqueeze(it, dim) for it in tensors], dim), "other")


@_as("sum")
def _sum(input: Traced, dim: Any = None, keepdim: bool = False, *, dtype: Any = None, axis: Any = None) -> Any:
    """One axis at a time, with the partial sums in the precision that a step computes in."""
    dtype = dtype or (input.dtype if input.is_floating_point() else torch.int64)
    made, axes = (
        _to(input, dtype) if dtype.itemsize < input.itemsize or not dtype.is_floating_point else input,
        _axes(input, axis if dim is None else dim),
    )
    for each in reversed(axes):
        wide = torch.promote_types(dtype, torch.float32) if dtype.is_floating_point and each != axes[0] else dtype
        made = step("sum", made.traced, each, target=_new(made.shape[:each] + made.shape[each + 1 :], wide))
    made = made if axes else _to(made, dtype, copy=True)
    return _view(made, [1 if each in axes else size for each, size in enumerate(input.shape)]) if keepdim else made


@_as("sum")
def _mean(input: Traced, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
    dtype = dtype or input.dtype
    total = _sum(input, dim, keepdim, dtype=torch.promote_types(dtype, torch.float32))
    count = math.prod(input.shape[axis] for axis in _axes(input, dim))
    return step("scale", total.traced, unwrapped(1.0 / count), target=_new(total.shape, dtype))


def _scale(x: Any, by: Any, target: Any = None) -> Any:
    if not isinstance(x, Traced) or (isinstance(by, Traced) and by.ndim > 0 and target is None):
        x, by = by, x
    if isinstance(by, Traced) and by.ndim > 0:
        tracer().refuse("a tensor can be multiplied only by a number or a tensor of rank 0: do the rest in a kernel")
    factor = by.traced if isinstance(by, Traced) else _number(by)
    is_float = by.is_floating_point() if isinstance(by, Traced) else isinstance(by, float)
    if isinstance(by, Traced) and (x.ndim == 0 or is_float > x.is_floating_point()):
        dtype = torch.promote_types(x.dtype, by.dtype)
    else:
        dtype = torch.get_default_dtype() if is_float > x.is_floating_point() else x.dtype
    if dtype is torch.bool or (target is not None and dtype.is_floating_point > target.is_floating_point()):
        tracer().refuse(f"this product of {x.dtype} elements cannot be exported: compute it in a kernel")
    made = step("scale", x.traced, factor, target=_new_like(x, dtype) if target is None else target.traced)
    return made if target is None else target


def _reciprocal(by: Any) -> Any:
    if isinstance(by, torch.Tensor):
        tracer().refuse("a tensor can be divided only by a number: do the rest in a kernel")
    return 1.0 / by


_as("scale", "mul", "multiply", "__mul__", "__rmul__")(lambda input, other: _scale(input, other))
_as("scale", "div", "divide", "true_divide", "__truediv__")(lambda input, other: _scale(input, _reciprocal(other)))
_as("scale", "neg", "__neg__")(lambda input: _scale(input, -1))
_as("write", "mul_", "__imul__")(lambda x, other: _scale(x, other, x))
_as("write", "div_", "__itruediv__")(lambda x, other: _scale(x, _reciprocal(other), x))
