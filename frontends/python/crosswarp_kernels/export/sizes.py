"""Finds the sizes that a wrapper takes for granted, so that the operator can refuse a call in which they do not hold.

A wrapper seldom checks that its weight is as long as a row: it passes the row's length, and the kernel reads that many.
So an axis whose size no kernel is told must follow from those that it is told. The code shows which of those a tensor's
addresses depend on, and only among those does the example choose. Sizes that are merely equal there stay apart.
"""

from __future__ import annotations

from collections.abc import Iterable

from ..algebra import Expr, Value, apply, in_order, kind_of, names_among, names_in, substituted
from .kernels import Facts, Use
from .names import Names
from .record import Launch, Trace, View
from .tracing import Sizes

_RATIOS = (2, 3, 4)


def _numbers_told(launch: Launch) -> list[Value]:
    passed = [value for _, _, value in launch.leaves() if isinstance(value, Expr)]
    described = [size for _, _, it in launch.leaves() if hasattr(it, "box") for size in it.view.shape]
    return [it for it in (*passed, *described, *launch.grid) if isinstance(it, Expr) and kind_of(it) is not bool]


class Assumptions:
    """`known` gives sizes in terms of others. `conditions` are what must hold besides."""

    def __init__(self, trace: Trace, facts: list[Facts]) -> None:
        self.known: dict[Expr, Value] = {}
        self.conditions: list[Value] = []
        self._trace = trace
        self._axes = {
            it
            for view in trace.forward.given.values()
            for it in names_among(view.shape)
            if it not in trace.scalars.values()
        }
        self._told = names_among(it for launch in trace.launches for it in _numbers_told(launch))
        self._told |= {name for its in facts for use in its.uses.values() for name in use.bounded_by}
        self._follow_equations()
        for launch, its in zip(trace.launches, facts):
            for key, view in launch.views().items():
                if (use := its.uses[key]).reads or use.writes or use.is_atomic:
                    self._explain(view, use, launch, names_among(its.symbolic.values()))

    def now(self, value: Value) -> Value:
        return substituted(value, self.known)

    def _untold(self, values: Iterable[Value]) -> list[Expr]:
        return in_order((names_among(map(self.now, values)) & self._axes) - names_among(map(self.now, self._told)))

    def _tie(self, name: Expr, value: Value) -> None:
        self.known = {it: substituted(known, {name: value}) for it, known in self.known.items()} | {name: value}

    def _follow_equations(self) -> None:
        equations = [it for it in self._trace.forward.conditions if it.op == "=="]
        for equation in equations:
            sides = [self.now(side) for side in equation.operands]
            for name in reversed(in_order(it for it in sides if isinstance(it, Expr) and it in self._axes)):
                other = sides[sides[0] == name]
                if names_in(other) <= (self._axes | {*self._trace.scalars.values()}) - {name} and kind_of(other) is int:
                    self._tie(name, other)
                    break
        for equation in equations:  # One that is no mere test of a remainder settles a single unknown.
            if (
                len(unknown := self._untold([equation])) == 1
                and 0 not in equation.operands
                and len(names_in(equation)) > 1
            ):
                self._told.update(unknown)

    def _explain(self, view: View, use: Use, launch: Launch, constexprs: set[Expr]) -> None:
        value_of = self._trace.value_of
        self._tie_to_what_is_passed(view, use, launch)
        for name in self._untold(view.shape):
            if not self._untold([name]):
                continue
            told = names_among(map(self.now, self._told)) - launch.config.keys()
            told = {it for it in told if it in self._axes or it in self._trace.scalars.values()}
            near, far = (
                in_order(names_among(map(self.now, it)) & told) for it in (use.depends_on, use.depends_on | constexprs)
            )
            numbers = [
                it
                for number in _numbers_told(launch)
                if names_in(it := self.now(number)) <= set(far) and kind_of(it) is int
            ]
            ratios = [
                apply(op, it, by)
                for op in ("*", "//")
                for by in _RATIOS
                for it in far
                if it.kind is int and (op == "*" or value_of(it) % by == 0)
            ]
            equal = (
                [it for it in choices if kind_of(it) is int and value_of(it) == value_of(name)]
                for choices in (near, far, numbers)
            )
            total = next((it for it in numbers if value_of(it) == value_of(view.size)), None)
            if found := next(filter(None, equal), None):
                self._choose(name, view, found)
            elif total is not None:
                self.conditions.append(apply("==", view.size, total))
                self._told.update(self._untold(view.shape))
            elif found := [it for it in ratios if value_of(it) == value_of(name) > max(_RATIOS)][:1]:
                self._tie(name, found[0])
            else:
                self._bound(name, view, use, far)

    def _tie_to_what_is_passed(self, view: View, use: Use, launch: Launch) -> None:
        """An axis whose size only other launches are told."""
        for name in in_order(self._axes.intersection(map(self.now, view.shape))):
            passed = names_among(map(self.now, [*_numbers_told(launch), *use.bounded_by]))
            near = in_order(names_among(map(self.now, use.depends_on)) & passed & self._axes)
            equal: list[Value] = [it for it in near if self._trace.value_of(it) == self._trace.value_of(name)]
            if equal and name not in passed and not self._untold([name]):
                self._choose(name, view, equal)

    def _choose(self, name: Expr, view: View, choices: list[Value]) -> None:
        """If neither the tensor's other axes nor a tensor of the same shape decide, the choices must all be equal."""
        shape = [self.now(size) for size in view.shape]
        choices = [it for it in choices if it not in shape] or choices
        choices = [it for it in choices if "next_pow2(" not in str(it)] or choices  # A block is often just a row.
        given = self._trace.forward.given.values()
        own = next(it.shape for it in given if name in it.shape)
        alike = [
            it.shape
            for it in given
            if it.shape != own and list(map(self._trace.value_of, it.shape)) == list(map(self._trace.value_of, own))
        ]
        twins = [it for other in alike if (it := self.now(other[own.index(name)])) in choices]
        choices = twins[:1] if len(own) > 1 and twins else choices
        self._tie(name, choices[0])
        self.conditions += [apply("==", choices[0], it) for it in choices[1:]]

    def _bound(self, name: Expr, view: View, use: Use, related: list[Expr]) -> None:
        """It is a table that data indexes, one that is longer than it need be, or else of a fixed size."""
        own = names_among(map(self.now, view.shape))
        size = self._trace.value_of(name)
        smaller = [it for it in related if it not in own and it in self._axes and self._trace.value_of(it) <= size]
        if use.is_gathered and view.shape[0] == name:
            self._told.add(name)
            return
        if not smaller:
            self._tie(name, size)
            return
        self.conditions += [apply(">=", name, least) for least in (size, *smaller)]
        self._told.add(name)


def name_sizes(trace: Trace, assumptions: Assumptions, names: Names) -> Sizes:
    """A size is called after the first kernel parameter that it is passed to."""
    renamed: dict[str, str] = {}
    for launch in trace.launches:
        for parameter, path, value in launch.leaves():
            if (
                not path
                and isinstance(value, Expr)
                and ".shape[" in str(size := assumptions.now(value))
                and isinstance(size, Expr)
                and size.op == "name"
            ):
                renamed.setdefault(str(size), parameter)
    for name, view in trace.forward.given.items():
        for axis, size in enumerate(view.shape):
            if size not in assumptions.known:
                renamed[str(size)] = names.new(renamed.get(str(size), f"{name}{axis}"))
    return Sizes({str(name): value for name, value in assumptions.known.items()}, renamed)
