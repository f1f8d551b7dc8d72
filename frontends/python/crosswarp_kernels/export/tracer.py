"""The state of the one trace that a process makes: its steps so far, and the conditions that its branches need."""

from __future__ import annotations

import linecache
import sys
import sysconfig
import traceback
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any, NoReturn

from .. import algebra
from ..algebra import Expr, Value, apply
from ..symbolic import Domain, Number, unwrapped
from .record import Buffer, BuiltIn, Launch, Phase, Shape, Trace, View, contiguous_strides

MAX_STEPS = 500  # An operator may have 1,024, and the forward's are written twice.
_LIBRARIES = ("torch", "triton", "numpy", "crosswarp")
_OURS = f"{Path(__file__).parents[1]}/"


class Unexportable(BaseException):
    """A whole message. It is no Exception, so that the wrapper's own handlers let it through."""


def is_users(file: str, module: str) -> bool:
    is_standard = file.startswith(("<frozen", sysconfig.get_path("stdlib"))) and "-packages/" not in file
    return not (is_standard or file.startswith(_OURS) or module.partition(".")[0] in _LIBRARIES)


def users_place(frames: Iterable[tuple[Any, int]]) -> str:
    """Of the first frame that is the user's, with its text on a second line."""
    for frame, line in frames:
        if is_users(file := frame.f_code.co_filename, str(frame.f_globals.get("__name__"))):
            return f"{file}:{line}\n    {linecache.getline(file, line).strip()}".rstrip()
    return ""


def at_place(place: str, message: str) -> str:
    where, _, excerpt = place.partition("\n")
    return f"{where}: " * bool(where) + message + f"\n{excerpt}" * bool(excerpt)


class Tracer(Domain):
    def __init__(self, capability: int) -> None:
        self.trace = Trace()
        self.phase = self.trace.forward
        self.launch: Launch | None = None  # While its heuristics, hooks and grid are worked out.
        self.tape: list[Any] | None = None  # What autograd would record, unless it is off.
        self.functions = 0  # How many autograd Functions' forwards are running.
        self.epochs: Counter[Buffer] = Counter()  # How often `mark_dirty` has been told of each.
        self._capability = capability
        self._buffers = 0

    @property
    def capability(self) -> int:
        self.trace.has_asked_capability = True
        return self._capability

    def place(self) -> str:
        frames = traceback.walk_stack(sys._getframe())
        return users_place(takewhile(lambda it: not it[0].f_code.co_filename.endswith("export/tracing.py"), frames))

    def refuse(self, message: str, place: str = "") -> NoReturn:
        raise Unexportable(at_place(place or self.place(), message))

    def symbol(self, text: str, example: Value, *, is_size: bool = True) -> Expr:
        known = next((it for it in self.trace.values if it.operands[0] == text), None)
        made = known or algebra.name(text, type(example), place=len(self.trace.values), is_size=is_size)
        self.trace.values[made] = example
        return made

    def example(self, value: Any) -> Any:
        return self.trace.value_of(unwrapped(value), self.launch.config if self.launch else None)

    def holds(self, condition: Expr) -> bool:
        answer = bool(self.example(condition))
        self.require(condition if answer else apply("not", condition))
        return answer

    def require(self, condition: Value) -> None:
        if not isinstance(condition, Expr):
            return
        if condition.op == "and":
            for part in condition.operands:
                self.require(part)
            return
        launch = self.launch
        kept = (
            launch.conditions
            if launch and algebra.names_in(condition) & launch.config.keys()
            else self.phase.conditions
        )
        kept += [condition] * (condition not in kept)

    def value_of(self, number: Number, use: str) -> Any:
        value = self.example(number)
        if value != value:
            self.refuse(f"{number.expr} is NaN in the example, and {use}")
        self.require(apply("==", number.expr, value))
        return value

    def show(self, number: Number) -> str:
        return repr(self.value_of(number, "it is made text"))

    def made(self, value: Value, *operands: object) -> Any:
        is_stride = any(type(it) is Number and it.is_stride for it in operands)
        if isinstance(value, Expr) and value.op in ("/", "//", "%", "cdiv") and self.example(value.operands[1]) == 0:
            raise ZeroDivisionError("division by zero")
        return Number(self, value, is_stride=is_stride) if isinstance(value, Expr) else value

    def allocate(self, dtype: str, shape: Shape, *, strides: Shape | None = None, is_zeroed: bool = False) -> View:
        self._buffers += 1
        return Buffer(self._buffers, dtype, shape, strides or contiguous_strides(shape), is_zeroed).whole

    def add(self, step: BuiltIn | Launch) -> None:
        if len(self.phase.steps) == MAX_STEPS:
            self.refuse(f"the wrapper takes more than {MAX_STEPS} steps, which is the limit")
        self.phase.steps.append(step)
        if self.phase is self.trace.forward and not self.functions and not self.launch:
            self.trace.plain_steps.append(step)

    def begin_backward(self) -> Phase:
        self.phase = self.trace.backward = Phase()
        return self.phase


_current: list[Tracer] = []


def start(capability: int) -> Tracer:
    _current.append(Tracer(capability))
    return _current[-1]


def tracer() -> Tracer:
    return _current[-1]
