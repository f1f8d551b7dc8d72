"""Runs a heuristic or a hook at build time on symbolic arguments, to see what it tests and what it changes.

A comparison of a symbolic number is recorded as a condition. Any use that a contract could not express is a failure.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn
from unittest.mock import patch

import triton
from triton.tools.tensor_descriptor import TensorDescriptor

from . import algebra
from .algebra import Expr
from .protocol import TORCH_DTYPES, Passed, leaves_of, operand
from .symbolic import Domain, Number, next_power_of_2

_MAX_TESTS = 32  # A loop on an argument would never end.


class SymbolicRun(Mapping[str, Any], Domain):
    """One symbolic run: the mapping of arguments that the function is given, and a record of what it did.

    The first tests get the `answers`, which select a path, and later ones are true. For a hook, `answers` is None: it
    may be handed a boolean, but may not test it.
    """

    def __init__(self, bound: dict[str, Passed], values: dict[str, Any], answers: Sequence[bool] | None) -> None:
        self.bound = bound
        self.conditions: list[Expr] = []
        self.cleared: set[str] = set()
        self.failure: Exception | None = None  # It is kept even if the function catches it.
        self._made = dict(values)
        self.is_read = False
        self._answers = answers

    def __getitem__(self, name: str) -> Any:
        self.is_read = True
        if name not in self._made:
            self._made[name] = self._symbol_for(name, self.bound[name])
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter({**self.bound, **self._made})

    def __len__(self) -> int:
        return len({**self.bound, **self._made})

    def result_of(self, function: Callable[[Any], object]) -> object:
        try:
            with patch.object(triton.next_power_of_2, "fn", next_power_of_2):
                result = function(self)
            if type(result) is not Number and _holds_symbol(result):
                self.fail("its result is known only at launch")
        except Exception as error:
            self.failure = error
        return None if self.failure else result

    def holds(self, condition: Expr) -> bool:
        if condition.op == "!=":
            return not self.holds(Expr("==", condition.operands, bool))
        if condition not in self.conditions:
            if len(self.conditions) == _MAX_TESTS:
                self.fail(f"it makes more than {_MAX_TESTS} tests")
            self.conditions.append(condition)
        return dict(zip(self.conditions, self._answers or (), strict=False)).get(condition, True)

    def value_of(self, number: Number, use: str) -> NoReturn:
        self.fail(f"it needs the value of {number}, since {use}")

    def fail(self, reason: str) -> NoReturn:
        self.failure = RuntimeError(reason)
        raise self.failure

    def _symbol_for(self, name: str, passed: Passed) -> object:
        if passed.kind == "null" or (
            passed.optional and not self.holds(algebra.name(f"present({passed.tensor})", bool))
        ):
            return None
        if passed.kind in ("tensor", "scratch"):
            return _Tensor(self, name)
        if passed.kind == "constant":
            return passed.constant
        if passed.kind == "struct":
            return tuple(self._symbol_for(part, member) for part, member in passed.parts(name))
        if passed.kind == "tensor_map":
            descriptor = object.__new__(TensorDescriptor)
            base = _Tensor(self, name)
            vars(descriptor).update(base=base, shape=base.shape, strides=base.stride(), block_shape=list(passed.box))
            return descriptor
        if passed.kind not in ("scalar", "integer", "real"):
            return _Unknown(self, passed.text)
        if passed.dtype == "bool" and self._answers is not None:
            return self.holds(algebra.name(operand(passed.text), bool))
        is_integer = passed.kind == "integer" or passed.dtype == "bool" or passed.dtype[0] in "iu"
        return Number(self, algebra.name(operand(passed.text), int if is_integer else float))


class _Unknown:
    """A value that is not known at build time. Any use of it fails the run."""

    _run: SymbolicRun
    _text: str

    def __init__(self, run: SymbolicRun, text: str) -> None:
        vars(self).update(_run=run, _text=text)

    def __getattr__(self, name: str) -> Any:
        self._run.fail(f"it uses {self._text}.{name}")

    def __setattr__(self, name: str, value: object) -> None:
        self._run.fail(f"it sets {self._text}.{name}")

    def __eq__(self, other: object) -> bool:
        self._run.fail(f"it uses the value of {self._text}")

    def __bool__(self) -> bool:
        return self != 0

    def __repr__(self) -> str:
        return self._text


class _Axes(_Unknown):
    """The shape or the strides of a tensor with `...`, whose rank is known only at launch."""

    def __getitem__(self, axis: object) -> Number:
        if type(axis) is not int:
            self._run.fail(f"it uses {self._text}[{axis}]")
        return Number(self._run, algebra.name(f"{self._text}[{axis}]"))

    def __iter__(self) -> NoReturn:
        self._run.fail(f"it uses all of {self._text}")


class _Tensor(_Unknown):
    """A symbolic torch.Tensor, with only the members that a contract can express. Its text is the parameter's name."""

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return getattr(sys.modules.get("torch"), "Tensor", _Tensor)

    @property
    def _passed(self) -> Passed:
        return leaves_of(self._run.bound)[self._text]

    @property
    def _name(self) -> str:
        return self._passed.tensor or self._run.fail(f"it uses the layout of {self._text}")

    @property
    def dtype(self) -> object:
        return getattr(sys.modules["torch"], TORCH_DTYPES[self._passed.dtype])

    @property
    def shape(self) -> Any:
        if self._passed.batch:
            return self._terms("shape")
        known = [axis.size for axis in self._passed.axes] or [None] * self._passed.rank
        return tuple(size or term for size, term in zip(known, self._terms("shape"), strict=True))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def dim(self) -> int:
        return self.ndim

    def numel(self) -> object:
        return Number(self._run, algebra.name(f"{self._name}.size"))

    def is_contiguous(self) -> bool:
        return self._passed.contiguous or self._run.fail(f"it asks whether {self._text} is contiguous")

    def size(self, axis: int | None = None) -> object:
        return self.shape if axis is None else self.shape[axis]

    def stride(self, axis: int | None = None) -> object:
        return self._terms("stride") if axis is None else self._terms("stride")[axis]

    def zero_(self) -> _Tensor:
        self._run.cleared.add(self._text)
        return self

    def fill_(self, value: object) -> _Tensor:
        return self.zero_() if value == 0 else self._run.fail(f"it fills {self._text} with {value}")

    def clone(self) -> _Unknown:
        return _Unknown(self._run, f"{self._text}.clone()")

    def copy_(self, other: object) -> _Tensor:
        """Putting back a clone of itself, as a tuner does between timings, changes nothing."""
        if repr(other) != repr(self.clone()):
            self._run.fail(f"it copies into {self._text}")
        return self

    def _terms(self, kind: str) -> Any:
        axes = _Axes(self._run, f"{self._name}.{kind}")
        return axes if self._passed.batch else tuple(axes[i] for i in range(self._passed.rank))


def _holds_symbol(value: object) -> bool:
    if type(value) in (tuple, list):
        return any(map(_holds_symbol, value))  # type: ignore[call-overload]
    return isinstance(value, (_Unknown, Number, TensorDescriptor))
