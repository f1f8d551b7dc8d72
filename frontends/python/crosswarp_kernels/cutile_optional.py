"""Finds where a cuTile kernel, or any function that it reaches, tests an optional tensor for None."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from unittest.mock import patch

from cuda.tile import _compile, compilation
from cuda.tile._exception import TileError
from cuda.tile._ir import core_ops
from cuda.tile._ir.ir import Builder

from .arguments import none_test_refusal
from .protocol import Passed, Request
from .source import Source

# Compiles with some parameters' constraints changed.
_Export = Callable[[dict[str, Any]], object]


class _Finished(BaseException):
    """Stops cuTile before its assembler."""


def refuse_none_tests(source: Source, request: Request, bound: dict[str, Passed], export: _Export) -> None:
    for name, passed in bound.items():
        if not passed.optional:
            continue
        operations, tests = _front_end(export, name, {})
        for place in tests:
            tested = source.error_at(place.filename, place.line, "it is tested here")
            raise none_test_refusal(request, passed, f"`is None` in {request.function}", tested)
        # `ct.static_eval` can also detect None.
        # Code that uses the array compiles with None in its place only if it makes such a test.
        with suppress(TileError, TypeError):
            if _front_end(export, name, {name: compilation.ConstantConstraint(None)})[0] != operations:
                raise none_test_refusal(request, passed, f"whether parameter {name} of {request.function} is None")


def _front_end(export: _Export, name: str, changed: dict[str, Any]) -> tuple[list[object], list[Any]]:
    """Runs cuTile's front end. Gives its operations with the parameters that each reads, and each `is` on `name`."""
    create, compare, transform = _compile._create_kernel_parameters, core_ops._is_none_compare, _compile._transform_ir
    arrays: list[Any] = []
    operations: list[object] = []
    tests: list[Any] = []

    def address_of(value: Any) -> object:
        """An array's base pointer, which identifies it through assignments, calls and tuples."""
        return getattr(value.get_aggregate(), "base_ptr", None) if value.is_aggregate() else None

    def noting_parameters(constraints: Any, annotations: Any, names: Any, *rest: Any) -> Any:
        made = create(constraints, annotations, names, *rest)
        arrays.append(address_of(made.aggregate_vars[names.index(name)]))
        return made

    def noting_tests(*operands: Any, **keywords: Any) -> Any:
        if any(address_of(operand) is arrays[0] for operand in operands):
            tests.append(Builder.get_current().loc)
        return compare(*operands, **keywords)

    def finishing(body: Any, *rest: Any) -> None:
        transform(body, *rest)
        parameters = {each.name for each in body.params}
        operations.extend((type(each), {v.name for v in each.all_inputs()} & parameters) for each in body.traverse())
        raise _Finished

    with (
        patch.object(_compile, "_create_kernel_parameters", noting_parameters),
        patch.object(core_ops, "_is_none_compare", noting_tests),
        patch.object(_compile, "_transform_ir", finishing),
        suppress(_Finished),
    ):
        export(changed)
    return operations, tests
