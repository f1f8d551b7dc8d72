"""Binds a contract's `entry` to a Python function's parameters.

These languages take their types from the call, so this comes before anything is compiled.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from itertools import count
from typing import NoReturn, TypeVar

from .protocol import Assumption, Passed, Refusal, Request, leaves_of

T = TypeVar("T")


class ReadOnlyWritten(Refusal):
    """The compiler found a write to a tensor that it was told is read-only."""


def bind(request: Request, function: Callable[..., object], optional: Collection[str] = ()) -> dict[str, Passed]:
    """What each of the function's parameters is passed. Those that are `optional` may be missing."""
    names = list(inspect.signature(function).parameters)
    counts = (
        f"{request.function} takes {len(names)} arguments ({', '.join(names)}), but is passed {len(request.arguments)}"
    )
    bound: dict[str, Passed] = {}
    for position, passed in enumerate(request.arguments):
        if not passed.keyword and position >= len(names):
            request.refuse(f"{counts}: no parameter is left for `{passed.text}`", passed.where)
        name = passed.keyword or names[position]
        if name not in names:
            request.refuse(f"{request.function} has no parameter named {name}; it has {', '.join(names)}", passed.where)
        if name in bound:
            request.refuse(f"parameter {name} of {request.function} is passed twice", passed.where)
        bound[name] = passed
    for name in names:
        if name not in bound and name not in optional:
            request.refuse(f"{counts}: nothing is passed for parameter {name}")
    return bound


def values_by_name(request: Request, left_out: Collection[str]) -> dict[str, object]:
    """The values of the parameters that `entry` leaves out: the contract's constant, let or option of that name.

    A name that is known only at launch is refused, since the parameter's default would silently take its place.
    """
    values = {}
    for name in left_out:
        named = request.names.get(name)
        if name in request.constants:
            values[name] = request.constants[name]
        elif named is None or (named.kind == "tensor" and (named.optional or _is_passed(request, name))):
            if name in request.options:
                values[name] = request.options[name].value
        elif named.kind == "constant":
            values[name] = named.constant
        else:
            request.refuse(
                f"the contract's {name} is known only at launch, and `entry` leaves out parameter {name} of "
                f"{request.function}, which would not get its value: pass `{name}={name}`, or for a compile-time "
                f"parameter, write an overload for each value, with that value in `entry` and in `requires`"
            )
    return values


def absences(request: Request, parameters: Collection[str], bound: dict[str, Passed]) -> list[Assumption]:
    """Conditions that refuse a call which gives an optional tensor, if the code was compiled without it."""
    return [
        Assumption(f"not present({name})", f"{request.function} is compiled without it")
        for name in parameters
        if name in request.names and request.names[name].optional and not _is_passed(request, name)
        if name not in bound or bound[name].kind == "null"
    ]


def _is_passed(request: Request, tensor: str) -> bool:
    return any(
        passed.tensor == tensor for passed in leaves_of(dict(zip(map(str, count()), request.arguments))).values()
    )


def none_test_refusal(request: Request, passed: Passed, test: str, place: Refusal | None = None) -> Refusal:
    """`bias is None` is decided at compile time, so it would not guard a tensor that is absent at launch."""
    return request.refusal(
        f"{passed.tensor} may be absent, but {test} is settled as it compiles: write one overload that requires "
        f"present({passed.tensor}), and one that passes null" + (f"\n{place}" if place else ""),
        passed.where,
    )


def refuse_unknown_constant(request: Request, name: str, passed: Passed, annotation: str) -> NoReturn:
    request.refuse(
        f"`{passed.text}` is known only at launch, but parameter {name} of {request.function} "
        f"is a {annotation}: give it a value in `constants`",
        passed.where,
    )


def refuse_written_input(request: Request, name: str, passed: Passed, write: Refusal) -> NoReturn:
    request.refuse(
        f"{passed.text} is `in`, but {request.function} writes its parameter {name}: "
        f"make it `out`, `inout` or `atomic`\n{write}",
        passed.where,
    )


def guarding_inputs(request: Request, bound: dict[str, Passed], compile_with: Callable[[set[str]], T]) -> T:
    """Compiles with each `in` tensor typed read-only, so that the compiler itself finds a write to one."""
    inputs = [name for name, passed in bound.items() if passed.kind == "tensor" and not passed.written]
    try:
        return compile_with(set(inputs))
    except Refusal:
        if not inputs:
            raise
    # Correct code can fail too, if it mixes a read-only type with a plain one. So compile with none read-only, which
    # raises any unrelated error, and then with one at a time, to find a real write.
    compiled = compile_with(set())
    for name in inputs:
        try:
            compile_with({name})
        except ReadOnlyWritten as write:
            refuse_written_input(request, name, bound[name], write)
        except Refusal:
            continue
    return compiled
