"""What tracing one call of a wrapper gives: plain data over symbolic sizes, which can be pickled."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..algebra import Expr, Value, apply, product, substituted

Shape = tuple[Value, ...]


def contiguous_strides(shape: Shape) -> Shape:
    return tuple(product(shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(frozen=True)
class Buffer:
    """Memory that is allocated or given. It is contiguous, unless it is an input with gaps."""

    number: int
    dtype: str
    shape: Shape
    strides: Shape
    is_zeroed: bool = False

    @property
    def whole(self) -> View:
        return View(self, self.shape, self.strides)


@dataclass(frozen=True)
class View:
    buffer: Buffer
    shape: Shape
    strides: Shape
    offset: Value = 0
    # How a step writes it: each is a text with `{}` for what it is a view of, from the buffer on.
    path: tuple[str, ...] = field(default=(), compare=False)

    @property
    def size(self) -> Value:
        return product(self.shape)

    @property
    def is_contiguous(self) -> bool:
        """For all sizes."""
        wanted = contiguous_strides(self.shape)
        return all(size == 1 or stride == it for size, stride, it in zip(self.shape, self.strides, wanted))

    @property
    def dense_order(self) -> list[int] | None:
        """Its axes from the outermost in memory, if in that order it is contiguous."""
        left, order = [axis for axis, size in enumerate(self.shape) if size != 1], []
        stride: Value = 1
        while left:
            axis = next((it for it in left if self.strides[it] == stride), None)
            if axis is None:
                return None
            left.remove(axis)
            order.append(axis)
            stride = apply("*", stride, self.shape[axis])
        return [axis if size == 1 else order.pop() for axis, size in enumerate(self.shape)]

    @property
    def is_whole(self) -> bool:
        """Whether it is all of a contiguous buffer, in any shape and order."""
        is_dense = self.dense_order is not None and self.buffer.whole.is_contiguous
        return is_dense and self.offset == 0 and self.size == self.buffer.whole.size

    def permuted(self, order: Sequence[int]) -> View:
        now, swaps = list(range(len(order))), []
        for place, axis in enumerate(order):
            if (found := now.index(axis)) != place:
                now[place], now[found] = now[found], now[place]
                swaps.append(f"transpose({{}}, {place}, {found})")
        shape, strides = (tuple(values[axis] for axis in order) for values in (self.shape, self.strides))
        return replace(self, shape=shape, strides=strides, path=(*self.path, *swaps))

    def reshaped(self, shape: Shape, strides: Shape | None = None) -> View:
        if shape == self.shape:
            return self
        step = f"reshape({', '.join(['{}', *map(str, shape)])})"
        return replace(self, shape=shape, strides=strides or contiguous_strides(shape), path=(*self.path, step))


def inverse(order: Sequence[int]) -> list[int]:
    return [order.index(axis) for axis in range(len(order))]


@dataclass(frozen=True)
class Descriptor:
    """A TensorDescriptor over a view."""

    view: View
    box: Shape
    swizzle: int | None


@dataclass(frozen=True)
class Global:
    """An object that is passed as a constexpr, by its name in the kernel's module."""

    name: str


@dataclass(frozen=True)
class Stride:
    """A number that comes from a stride. It tells a kernel where elements are, but not how many."""

    value: Expr


@dataclass
class BuiltIn:
    name: str
    arguments: tuple[View | Value, ...]
    target: View


@dataclass
class Launch:
    kernel: int | tuple[str, str]  # Its `id` if it was there before the trace, or else its module and name.
    place: str
    grid: Shape = ()
    # Each is a view, a number, a Stride, a DType, a string, None, a Descriptor, a Global, or a tuple of these.
    arguments: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    heuristics: list[str] = field(default_factory=list)  # The arguments that those gave.
    config: dict[Expr, Value] = field(default_factory=dict)  # Each name that autotuning chooses, and its first value.
    conditions: list[Expr] = field(default_factory=list)  # Those that depend on the config.
    cleared: list[View] = field(default_factory=list)  # By the tuner's hooks.

    def leaves(self) -> Iterator[tuple[str, tuple[int, ...], Any]]:
        """Each argument or item of a tuple: its parameter, its place in the tuples, and its value."""

        def walk(name: str, path: tuple[int, ...], value: Any) -> Iterator[tuple[str, tuple[int, ...], Any]]:
            if not isinstance(value, tuple):
                yield name, path, value
                return
            for index, item in enumerate(value):
                yield from walk(name, (*path, index), item)

        for name, value in self.arguments.items():
            yield from walk(name, (), value)

    def views(self) -> dict[tuple[str, tuple[int, ...]], View]:
        found = {(name, path): it.view if isinstance(it, Descriptor) else it for name, path, it in self.leaves()}
        return {key: it for key, it in found.items() if isinstance(it, View)}


@dataclass
class Phase:
    """The forward or the backward."""

    given: dict[str, View] = field(default_factory=dict)  # The tensor inputs, or the gradients by their results' names.
    steps: list[BuiltIn | Launch] = field(default_factory=list)
    results: dict[str, View] = field(default_factory=dict)  # Or the gradients, by their inputs' names.
    conditions: list[Expr] = field(default_factory=list)


@dataclass
class Trace:
    forward: Phase = field(default_factory=Phase)
    backward: Phase | None = None
    scalars: dict[str, Expr] = field(default_factory=dict)
    values: dict[Expr, Value] = field(default_factory=dict)  # Of each name, in the example.
    lets: dict[Expr, tuple[str, int]] = field(default_factory=dict)  # The input and axis whose stride each name is.
    alignments: dict[Buffer, int] = field(default_factory=dict)
    # A copy that the wrapper would not have made under the condition: its source, and itself.
    needless_copies: list[tuple[Expr, Buffer, Buffer]] = field(default_factory=list)
    dirty: set[Buffer] = field(default_factory=set)  # Those that `mark_dirty` was told of.
    plain_steps: list[BuiltIn | Launch] = field(default_factory=list)  # Those of the forward outside any Function.
    has_function: bool = False  # Whether the backward goes through one.
    has_asked_capability: bool = False

    def value_of(self, value: Value, more: dict[Expr, Value] | None = None) -> Any:
        return substituted(value, self.values | (more or {}))

    @property
    def phases(self) -> list[Phase]:
        return [self.forward, *[self.backward] * (self.backward is not None)]  # type: ignore[list-item]

    @property
    def launches(self) -> list[Launch]:
        return [step for phase in self.phases for step in phase.steps if isinstance(step, Launch)]
