"""Writes the contract of one launch: a private kernel, with its fastest overload first and its most general last."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .. import algebra
from ..algebra import Expr, Value, apply, exact_quotient, in_order, kind_of, names_among, names_in, substituted, text_of
from ..protocol import DType
from ..triton_configs import TUNED_OPTIONS, layers_of, settings_of
from .kernels import Facts, Key, number_in
from .memory import Layout, same_memory, tensors_of
from .names import Names
from .record import Descriptor, Global, Launch, Trace, View, contiguous_strides

Table = dict[str, Any]
_ALIGNMENT = 16  # As in Triton's own hints.


@dataclass
class KernelCall:
    kernel: Any
    shared: Table  # The keys of all its overloads. `entry` lacks the function's name.
    overloads: list[Table]  # Each `signature` lacks the kernel's name.
    tensors: dict[str, tuple[View, str]]  # What each tensor parameter is given, and its mode.
    scalars: dict[str, Value]
    conditions: list[Value]  # For the operator.


def declaration(name: str, view: View, mode: str = "in", attributes: Iterable[str] = (), mark: str = "") -> str:
    layout = ["strided"] * (not view.is_contiguous)
    dims = f"{view.buffer.dtype}[{', '.join(map(str, view.shape))}]{mark}"
    return " ".join([f"{name}:", *[mode] * (mode != "in"), dims, *layout, *attributes])


def stride_conditions(name: str, view: View, axes: Iterable[int]) -> list[str]:
    """An axis of size 1, and every axis of an empty tensor, is passed its contiguous stride."""
    return [
        f"{name}.stride[{axis}] == {view.strides[axis]} or {name}.shape[{axis}] == 1 or {name}.size == 0"
        for axis in axes
        if view.shape[axis] != 1
    ]


class KernelWriter:
    def __init__(self, trace: Trace, launch: Launch, facts: Facts, layout: Layout) -> None:
        self._trace, self._launch, self._facts = trace, launch, facts
        self._function = layers_of(facts.kernel)[1]
        self._names = Names([*map(str, [*trace.values, *launch.config]), *launch.heuristics])
        self._tensors = {view: layout.modes[id(launch), view] for view in tensors_of(launch, facts)}
        self._tensor_names: dict[View, str] = {}
        for (parameter, path), view in launch.views().items():
            if (own := same_memory(view, self._tensors)) not in self._tensor_names:
                self._tensor_names[own] = self._names.new("_".join(map(str, (parameter, *path))))
        self._wide: dict[str, Value] = {}  # Expressions that need 64 bits, as scalars of their own.
        self._fixed: list[Value] = []  # Conditions that fix the sizes of boxes.
        self._numbers: list[Value] = []  # All that `entry` passes.

    def write(self) -> KernelCall:
        launch, facts = self._launch, self._facts
        entry, constants = self._entry(), self._constants()
        fixed = self._fixed + [
            it for key, value in facts.symbolic.items() if key not in facts.late for it in self._pins(value)
        ]
        flags = [f"({value}) == {name}" for name, value in facts.flags.items()]
        views = [it for view in self._tensors for it in (*view.shape, *(() if view.is_contiguous else view.strides))]
        used = [*self._numbers, *views, *launch.grid, *launch.conditions, *facts.flags.values(), *fixed]
        bound = {size for view in self._tensors for size in view.shape if size not in self._trace.scalars.values()}
        needed = [it for it in in_order(names_among(used)) if it not in bound]
        scalars = {str(it): it for it in needed if it not in launch.config and not str(it).startswith("device.")}
        # The code may ignore a constexpr.
        idle = [
            f"{name} == {name}"
            for name, it in scalars.items()
            if any(it in names_in(facts.symbolic[key]) for key in facts.late)
        ]
        if not any(names_in(size) & launch.config.keys() for size in launch.grid) and any(
            "cdiv" in (text := str(size)) or "//" in text for size in launch.grid
        ):
            idle += [f"{name} == {name}" for name in launch.config]  # The grid is right for every config.
        strides = [
            it
            for view, name in self._tensor_names.items()
            if not view.is_contiguous
            for it in stride_conditions(
                name,
                view,
                [axis for axis, stride in enumerate(contiguous_strides(view.shape)) if stride != view.strides[axis]],
            )
        ]
        options = dict(launch.options)
        shared = {
            "entry": entry,
            "constants": constants | {name: [True, False] for name in facts.flags},
            "let": self._lets(),
            "cooperative": options.pop("launch_cooperative_grid", False),
            "options": options,
            "grid": [size if isinstance(size, int) else str(size) for size in launch.grid],
            "requires": list(dict.fromkeys([*map(text_of, [*fixed, *launch.conditions]), *flags, *strides, *idle])),
            "private": True,
        }
        tensors = {name: (view, self._tensors[view]) for view, name in self._tensor_names.items()}
        return KernelCall(facts.kernel, shared, self._overloads(scalars), tensors, {**scalars, **self._wide}, fixed)

    def _pins(self, value: Value) -> list[Value]:
        """Conditions that give it its value in the example, whatever the config."""
        if not isinstance(value, Expr) or names_in(value) <= self._launch.config.keys():
            return []
        if not names_in(value) & self._launch.config.keys():
            example = self._trace.value_of(value)
            return [
                apply("==", value, example) if value.kind is not bool else value if example else apply("not", value)
            ]
        parts = [it for factors, _ in value.operands for it in factors] if value.op == "sum" else value.operands
        return [it for part in parts for it in self._pins(part)]

    def _constants(self) -> Table:
        """With several configs, the build makes a variant of each."""
        rows = settings_of(self._facts.kernel)
        if any(row != rows[0] for row in rows):
            return {}
        self._launch.options |= {name: value for row in rows for name, value in row.items() if name in TUNED_OPTIONS}
        return {
            name: value
            for row in rows
            for name, value in row.items()
            if name not in TUNED_OPTIONS and not isinstance(value, DType)
        }

    def _lets(self) -> Table:
        """They tell the build that what a heuristic gave has been checked."""
        given = {name: self._launch.arguments.get(name) for name in self._launch.heuristics}
        return {
            name: text_of(it)
            for name, it in given.items()
            if isinstance(it, (int, float)) and name not in map(str, self._trace.values)
        }

    def _entry(self) -> str:
        words, is_by_name = [], False
        for declared in self._function.params:
            if declared.name not in self._launch.arguments:
                is_by_name = True
            elif declared.name in self._facts.flags:
                is_by_name = True
                words.append(f"{declared.name}={declared.name}")
            else:
                text = self._argument(declared, (), self._launch.arguments[declared.name])
                is_by_name |= declared.is_constexpr and text != declared.name
                words.append(f"{declared.name}={text}" if is_by_name else text)
        return f"({', '.join(words)})"

    def _argument(self, declared: Any, path: tuple[int, ...], value: Any) -> str:
        value = number_in(value)
        if isinstance(value, tuple):
            return f"{{{', '.join(self._argument(declared, (*path, i), it) for i, it in enumerate(value))}}}"
        if isinstance(value, View):
            return self._tensor_names[same_memory(value, self._tensors)]
        if isinstance(value, Descriptor):
            box = [self._known(size) for size in value.box]
            swizzle = "" if value.swizzle is None else f", swizzle={value.swizzle}"
            return f"tensormap({self._tensor_names[value.view]}, box=[{', '.join(box)}]{swizzle})"
        if isinstance(value, Expr):
            return self._number(declared, (declared.name, path), value)
        if isinstance(value, (DType, Global)):
            return "::" * isinstance(value, Global) + value.name
        return (
            f'"{value}"'
            if isinstance(value, str) and "'" in value
            else f"'{value}'"
            if isinstance(value, str)
            else text_of(value)
        )

    def _known(self, value: Value) -> str:
        self._fixed += self._pins(value)
        return str(substituted(value, self._trace.values))

    def _number(self, declared: Any, key: Key, value: Expr) -> str:
        if key in self._facts.symbolic and key not in self._facts.late and value.kind is not int:
            return text_of(self._trace.value_of(value, self._launch.config))
        example = self._trace.value_of(value, self._launch.config)
        if (
            not declared.is_constexpr
            and value.kind is int
            and not -(2**31) <= example < 2**31
            and not declared.annotation_type
            and not names_in(value) & self._launch.config.keys()
        ):
            name = self._names.new(declared.name)
            self._wide[name] = value
            return name
        self._numbers.append(value)
        # A bare scalar would have its own dtype, where Triton's launcher gives an f32 or goes by the annotation.
        is_bare = value.op == "name" and not declared.is_constexpr
        if is_bare and value.kind is float:
            return f"float({value})"
        return (
            f"{value} + 0" if is_bare and (declared.annotation_type or not -(2**31) <= example < 2**31) else str(value)
        )

    def _overloads(self, scalars: dict[str, Expr]) -> list[Table]:
        def dtype_of(value: Value) -> str:
            if kind_of(value) is float:
                return "f64"
            return "i32" if -(2**31) <= self._trace.value_of(value) < 2**31 else "i64"

        def signature(*, is_aligned: bool) -> str:
            tensors = [
                declaration(
                    name,
                    view,
                    self._tensors[view],
                    [f"align {_ALIGNMENT}"] * is_aligned + ["zeroed"] * (view in self._launch.cleared),
                )
                for view, name in self._tensor_names.items()
            ]
            numbers = [f"{name}: {dtype_of(it)}" for name, it in (scalars | self._wide).items()]
            return f"({', '.join(tensors + numbers)})"

        inner = self._worth_aligning()
        aligned = [apply("==", apply("%", it, _ALIGNMENT), 0) for it in inner]
        late = [self._facts.symbolic[key] for key in sorted(self._facts.late)]
        special = [pin for it in late if it.kind is not float and "device." not in str(it) for pin in self._pins(it)]
        fast = [
            special
            + [it for it in aligned if substituted(it, _pinned(special)) is not True and self._trace.value_of(it)]
        ] * bool(special)
        overloads: list[Table] = [
            {"signature": signature(is_aligned=True), "requires": list(dict.fromkeys(map(text_of, it)))}
            for it in (*fast, aligned)
        ]
        if counts := self._masked_counts(inner):  # As variants of one overload, they are tuned together.
            multiple = self._names.new("MULTIPLE")
            overloads[-1]["constants"] = {multiple: [_ALIGNMENT, 1]}
            overloads[-1]["requires"] += [f"{apply('%', it, algebra.name(multiple))} == 0" for it in counts]
        return [*overloads, {"signature": signature(is_aligned=False)}]

    def _masked_counts(self, inner: list[Expr]) -> list[Expr]:
        """Other sizes that Triton's launcher would have hinted for the example. That spares a tile its masks by row."""
        masks = {name for use in self._facts.uses.values() for name in use.bounded_by}
        sizes = {size: None for view in self._tensors for size in view.shape if isinstance(size, Expr)}
        counts = [it for it in sizes if it in self._numbers and it not in inner and names_in(it) <= masks]
        return [
            it
            for it in counts
            if it not in self._facts.symbolic.values() and self._trace.value_of(it) % _ALIGNMENT == 0
        ]

    def _worth_aligning(self) -> list[Expr]:
        """The sizes of the innermost axes, and any other strides."""
        passed = [it for it in self._numbers if kind_of(it) is int]
        rank = max((len(view.shape) for view in self._tensors), default=0)
        chosen: list[Expr] = []
        for view in (it for it in self._tensors if len(it.shape) == rank):
            inner = [size for size, stride in zip(view.shape, view.strides) if stride == 1 and size != 1]
            if view.size in passed and not any(it in passed for it in inner):
                inner = [view.size]
            for value in [*inner, *(it for it in view.strides if it in passed)]:
                is_new = isinstance(value, Expr) and all(exact_quotient(value, it) is None for it in chosen)
                if isinstance(value, Expr) and is_new and any(names_in(value) & names_in(it) for it in passed):
                    chosen.append(value)
        return [it for it in chosen if isinstance(apply("%", it, _ALIGNMENT), Expr)]


def _pinned(conditions: Iterable[Value]) -> dict[Expr, Value]:
    equations = [it.operands for it in conditions if isinstance(it, Expr) and it.op == "=="]
    return {left: right for left, right in equations if isinstance(left, Expr) and not isinstance(right, Expr)}


def essential(conditions: list[Value]) -> list[Expr]:
    """Without those that follow from the values that others give."""
    pinned = _pinned(conditions)
    kept = [it for it in dict.fromkeys(conditions) if isinstance(it, Expr)]
    return [it for it in kept if _pinned([it]) or substituted(it, pinned) is not True]
