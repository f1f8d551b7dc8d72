"""Finds tests of an optional tensor for None, and values that are truncated to fit untyped scratch.

Neither leaves a trace in the compiled code. So Triton's front end runs once more, with a mark on the types of those
arguments. A type follows its value through helpers, tuples, loops and aliases.
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import triton.language as tl
from triton.compiler import code_generator
from triton.compiler.code_generator import CodeGenerator
from triton.language.semantic import TritonSemantic
from triton.runtime.jit import ConstexprFunction

from .arguments import none_test_refusal
from .patching import around
from .protocol import Passed, Refusal, Request
from .triton_front_end import Around


class _Found(Exception):
    """Raised at a finding, so that Triton adds its source location. Triton may show either `repr` or `str`."""

    def __repr__(self) -> str:
        return "it happens here"

    __str__ = __repr__


class _Spelling(str):
    """A parameter's type in a signature, with what is passed for it."""

    passed: Passed


def probe(request: Request, bound: dict[str, Passed], run_front_end: Callable[[Around], object]) -> None:
    """`run_front_end` puts an error at its line."""
    marked = {name: passed for name, passed in bound.items() if passed.optional or passed.kind == "scratch"}
    if not marked:
        return
    watcher = _Watcher()

    def marking(source: Any) -> ExitStack:
        for declared in source.fn.params:
            if declared.name in marked and (marked[declared.name].optional or not declared.annotation_type):
                source.signature[declared.name] = _Spelling(source.signature[declared.name])
                source.signature[declared.name].passed = marked[declared.name]
        return watcher.watching()

    try:
        run_front_end(marking)
    except Refusal as place:
        if watcher.finding is None:
            raise
        passed, what = watcher.finding
        if passed.optional:
            raise none_test_refusal(request, passed, what, place) from None
        name = next(name for name in marked if marked[name] is passed)
        request.refuse(
            f"`{passed.text}` is a pointer to bytes, so {request.function} would cut {what} values to uint8: annotate "
            f"parameter {name} as `tl.pointer_type({_spelled(what)})`, or cast the pointer to that. "
            f"To store bytes, write `.to(tl.uint8)`.\n{place}",
            passed.where,
        )


def _spelled(dtype: str) -> str:
    return repr(tl.dtype(dtype)).replace("triton.language", "tl")


def _with_mark(kind: Any, passed: Passed) -> Any:
    """Triton compiles a helper once for each list of mangled types, so the mark is part of that."""
    marked = copy.copy(kind)
    marked.passed = passed
    marked.mangle = lambda: f"{kind.mangle()}M{id(passed)}"
    return marked


def _optional_in(value: object) -> Iterator[Passed]:
    if isinstance(value, (tl.tuple, tuple, list)):
        for item in value:
            yield from _optional_in(item)
    elif (passed := _mark_of(value)) is not None:
        yield passed


def _mark_of(value: Any) -> Passed | None:
    """Of a pointer or a descriptor."""
    kind = value.type.scalar if isinstance(value, tl.tensor) else getattr(value, "block_type", None)
    passed: Passed | None = getattr(kind, "passed", None)
    return passed if passed is not None and passed.optional else None


def _without_optional(value: Any) -> Any:
    if isinstance(value, (tl.tuple, tuple, list)):
        return tuple(map(_without_optional, value))
    return None if _mark_of(value) else tl.core._unwrap_if_constexpr(value)


def _is_scratch(dtype: Any) -> bool:
    return hasattr(dtype, "passed") and not dtype.passed.optional


class _Watcher:
    def __init__(self) -> None:
        self.finding: tuple[Passed, str] | None = None

    def watching(self) -> ExitStack:
        stack = ExitStack()
        for owner, name, wrapper in (
            (code_generator, "str_to_ty", self._type),
            (CodeGenerator, "visit_Compare", self._compare),
            (CodeGenerator, "call_Function", self._call),
            (TritonSemantic, "to_tensor", self._to_tensor),
            (TritonSemantic, "cast", self._cast),
            (TritonSemantic, "load", self._load),
            (TritonSemantic, "store", self._store),
        ):
            stack.enter_context(around(owner, name, wrapper))
        return stack

    def _find(self, passed: Passed, what: str) -> None:
        self.finding = passed, what
        raise _Found

    def _type(self, original: Any, spelling: Any, *rest: Any) -> Any:
        kind = original(spelling, *rest)
        if not isinstance(spelling, _Spelling):
            return kind
        if spelling.passed.kind == "scratch":
            return tl.pointer_type(_with_mark(kind.element_ty, spelling.passed))
        if spelling.passed.kind == "tensor_map":
            kind.block_type = _with_mark(kind.block_type, spelling.passed)
            return kind
        return _with_mark(kind, spelling.passed)

    def _compare(self, original: Any, generator: Any, node: ast.Compare) -> Any:
        if not any(isinstance(op, (ast.Is, ast.IsNot)) for op in node.ops):
            return original(generator, node)
        visit = generator.visit

        def visit_operand(operand: ast.AST) -> Any:
            value = visit(operand)
            if operand in (node.left, *node.comparators) and (passed := _mark_of(value)):
                self._find(passed, f"`{ast.unparse(node)}` in {generator.jit_fn.__name__}")
            return value

        with patch.object(generator, "visit", visit_operand):
            return original(generator, node)

    def _call(self, original: Any, generator: Any, node: Any, function: Any, arguments: Any, keywords: Any) -> Any:
        """A constexpr function can also detect None. So call it again with None, and compare the results."""
        optional = list(_optional_in([*arguments, *keywords.values()]))
        result = original(generator, node, function, arguments, keywords)
        if optional and (isinstance(function, ConstexprFunction) or function in (isinstance, hasattr, getattr)):
            try:
                absent = function(
                    *_without_optional(arguments), **{k: _without_optional(v) for k, v in keywords.items()}
                )
            except Exception:
                return result
            if repr(absent) != repr(tl.core._unwrap_if_constexpr(result)):
                self._find(optional[0], f"`{ast.unparse(node)}` in {generator.jit_fn.__name__}")
        return result

    def _to_tensor(self, original: Any, semantic: Any, value: Any, *rest: Any, **keywords: Any) -> Any:
        tensor = original(semantic, value, *rest, **keywords)
        number = tl.core._unwrap_if_constexpr(value)
        if isinstance(number, (int, float)) and number in range(256):
            tensor.fits_a_byte = True
        return tensor

    def _cast(self, original: Any, semantic: Any, value: Any, kind: Any, *rest: Any, **keywords: Any) -> Any:
        if _is_scratch(kind.scalar) and value.dtype not in (tl.uint8, tl.int1):
            self._find(kind.scalar.passed, value.dtype.name)
        return original(semantic, value, kind, *rest, **keywords)

    def _load(self, original: Any, semantic: Any, pointer: Any, *rest: Any, **keywords: Any) -> Any:
        """Drops the mark, since what is loaded from scratch is an ordinary byte."""
        if _is_scratch(getattr(pointer.dtype, "element_ty", None)):
            plain = tl.pointer_type(tl.uint8)
            pointer = tl.tensor(pointer.handle, tl.block_type(plain, pointer.shape) if pointer.shape else plain)
        return original(semantic, pointer, *rest, **keywords)

    def _store(self, original: Any, semantic: Any, pointer: Any, value: Any, *rest: Any, **keywords: Any) -> Any:
        if _is_scratch(getattr(pointer.dtype, "element_ty", None)) and hasattr(value, "fits_a_byte"):
            value = semantic.cast(value, tl.uint8)
        return original(semantic, pointer, value, *rest, **keywords)
