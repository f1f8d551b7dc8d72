"""Compiles a kernel with `tl.constexpr` parameters whose values only a launch knows, if it uses them just as numbers.

Each is a symbolic Number, so Triton does its arithmetic among constexprs as ever, with Python's meaning. Wherever a
result would become a constant in the code, it becomes a hidden parameter instead, which the launch computes. So the
kernel gives what it would with the constant. A use as a shape, a type or an unrolled count is an error.

The hidden parameters have to be known before the code is made, so Triton's front end runs twice.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

import triton.language as tl
from triton.compiler.code_generator import ASTFunction, CodeGenerator
from triton.language.semantic import TritonSemantic

from . import algebra
from .algebra import Expr
from .patching import around
from .protocol import operand
from .symbolic import Domain, Number, compute

_Slot = tuple[Expr, Any]  # A hidden parameter's value, and its type.
_TYPES = {bool: tl.int1, int: tl.int32, float: tl.float32}


class NotJustANumber(Exception):
    def __repr__(self) -> str:  # Triton may show either this or `str`.
        return str(self)


class LateValues(Domain):
    compares_at_once = False

    def __init__(self) -> None:
        self.slots: list[_Slot] = []
        self.conditions: list[Expr] = []  # Which Triton would have checked as it compiled.
        self.failure: NotJustANumber | None = None  # It is kept even if Triton catches it.
        self._divisors: dict[Expr, int] = {}
        self._is_final = False
        self._is_checking_ranges = False
        self._generators: list[Any] = []
        self._takes_slots = [True]  # For each function that is being made or called.

    def number(self, text: str, kind: type, divisor: int = 1) -> Number:
        expr = algebra.name(operand(text), kind)
        self._divisors[expr] = divisor
        return Number(self, expr)

    def holds(self, condition: Expr) -> bool:
        if not self._is_checking_ranges:
            self._fail(
                f"it needs the value of {' and '.join(sorted(map(str, algebra.names_in(condition))))} as it compiles"
            )
        # Triton asks whether a scalar is negative, and whether it is in range. The hidden parameter's type checks both.
        return condition.op != "<"

    def value_of(self, number: Number, use: str) -> NoReturn:
        self._fail(f"it needs the value of {number} as it compiles")

    def _fail(self, reason: str) -> NoReturn:
        self.failure = NotJustANumber(reason)
        raise self.failure

    def divisor_of(self, value: algebra.Value) -> int:
        """A power of two."""
        if not isinstance(value, Expr):
            return math.gcd(int(value), 1 << 30)
        if value.op == "sum":
            terms = [math.prod(map(self.divisor_of, (by, *factors))) for factors, by in value.operands]
            return math.gcd(1 << 30, *terms)
        if value.op == "//" and isinstance(by := value.operands[1], int) and by > 0 and by.bit_count() == 1:
            return max(self.divisor_of(value.operands[0]) // by, 1)
        return (
            math.gcd(*map(self.divisor_of, value.operands))
            if value.op in ("min", "max")
            else self._divisors.get(value, 1)
        )

    @contextmanager
    def compiling(self, *, is_final: bool) -> Iterator[None]:
        """Until it `is_final`, the code is only searched for the hidden parameters."""
        self._is_final = is_final
        with ExitStack() as stack:
            for owner, name, wrapper in (
                (ASTFunction, "__init__", self._prototype),
                (CodeGenerator, "visit_FunctionDef", self._define),
                (CodeGenerator, "call_JitFunction", self._call_helper),
                (CodeGenerator, "call_Function", self._call),
                (CodeGenerator, "visit", self._visit),
                (TritonSemantic, "to_tensor", self._to_tensor),
                (TritonSemantic, "scalar_constant", self._constant),
                (TritonSemantic, "binary_op_type_checking_impl", self._check_operands),
                (tl.constexpr, "__not__", self._negate),
            ):
                stack.enter_context(around(owner, name, wrapper))
            if hasattr(TritonSemantic, "to_tensor_type"):  # Later versions ask for the type alone.
                stack.enter_context(around(TritonSemantic, "to_tensor_type", self._type_of))
            yield
        if self.failure:
            raise self.failure

    def _prototype(self, original: Any, prototype: Any, results: Any, types: Any, *rest: Any) -> None:
        *constants, hints = rest  # Later versions of Triton have no constants here.
        if self._is_final and self._takes_slots[-1]:
            hints = dict(hints)
            for place, (expr, dtype) in enumerate(self.slots, len(types)):
                if not self._generators and dtype.is_int() and self.divisor_of(expr) > 1:
                    hints[(place,)] = [["tt.divisibility", self.divisor_of(expr)]]
            types = [*types, *(dtype for _, dtype in self.slots)]
        original(prototype, results, types, *constants, hints)

    def _define(self, original: Any, generator: Any, node: Any) -> None:
        self._generators.append(generator)
        try:
            original(generator, node)
        finally:
            self._generators.pop()

    def _handles(self) -> list[Any]:
        function = self._generators[-1].fn
        return [function.args(i) for i in range(function.get_num_args() - len(self.slots), function.get_num_args())]

    def _call_helper(self, original: Any, generator: Any, helper: Any, args: Any, kwargs: Any, **more: Any) -> Any:
        """A helper that is given such a value takes all the hidden parameters too."""
        takes_slots = _holds_number([*args, *kwargs.values()])

        def call(plain: Any, builder: Any, symbol: Any, handles: list[Any]) -> Any:
            is_this_one = builder is generator.builder and takes_slots and self._is_final
            return plain(builder, symbol, [*handles, *self._handles()] if is_this_one else handles)

        self._takes_slots.append(takes_slots)
        try:
            with around(type(generator.builder), "call", call):
                return original(generator, helper, args, kwargs, **more)
        finally:
            self._takes_slots.pop()

    def _call(self, original: Any, generator: Any, node: Any, function: Any, arguments: Any, keywords: Any) -> Any:
        values = [_unwrapped(it) for it in arguments]
        if _holds_number(values) and all(isinstance(it, (int, float)) for it in values) and not keywords:
            for name, count in (("min", 2), ("max", 2), ("float", 1)):
                if function is generator.builtin_namespace[name] and len(values) == count:
                    return tl.constexpr(compute(name, *values))
        return original(generator, node, function, arguments, keywords)

    def _visit(self, original: Any, generator: Any, node: Any) -> Any:
        if isinstance(node, (ast.If, ast.IfExp)):
            generator.tests = {*getattr(generator, "tests", ()), node.test}
        is_assertion = isinstance(node, ast.Call) and node.args and ast.unparse(node.func).endswith("static_assert")
        if is_assertion and type(asserted := _unwrapped(generator.visit(node.args[0]))) is Number:
            self.conditions += [asserted.expr] * (asserted.expr not in self.conditions)
            return None
        if isinstance(node, ast.BoolOp) and (joined := self._join(generator, node)) is not None:
            value = joined
        else:
            value = original(generator, node)
        is_test = node in getattr(generator, "tests", ()) and type(_unwrapped(value)) is Number
        return generator.semantic.to_tensor(compute("not", compute("not", _unwrapped(value)))) if is_test else value

    def _join(self, generator: Any, node: ast.BoolOp) -> Any:
        """`and` or `or` of conditions on constexprs alone. With anything else, it would decide what is compiled."""
        names = [it.id for it in ast.walk(node) if isinstance(it, ast.Name)]
        values = [_unwrapped(generator.lscope.get(name, generator.gscope.get(name))) for name in names]
        if not _holds_number(values) or not all(isinstance(it, (int, float)) for it in values):
            return None
        parts = [_unwrapped(generator.visit(it)) for it in node.values]
        if not all(isinstance(it, bool) for it in parts):
            return None
        joined = parts[0]
        for part in parts[1:]:
            joined = compute("and" if isinstance(node.op, ast.And) else "or", joined, part)
        return tl.constexpr(joined)

    def _negate(self, original: Any, value: Any) -> Any:
        return tl.constexpr(compute("not", value.value)) if type(value.value) is Number else original(value)

    def _check_operands(self, original: Any, *arguments: Any, **keywords: Any) -> Any:
        was_checking, self._is_checking_ranges = self._is_checking_ranges, True
        try:
            return original(*arguments, **keywords)
        finally:
            self._is_checking_ranges = was_checking

    def _to_tensor(self, original: Any, semantic: Any, value: Any, *rest: Any, **keywords: Any) -> Any:
        if type(number := _unwrapped(value)) is not Number:
            return original(semantic, value, *rest, **keywords)
        return semantic.scalar_constant(number, _TYPES[number.expr.kind])

    def _type_of(self, original: Any, semantic: Any, value: Any) -> Any:
        return _TYPES[value.expr.kind] if type(value) is Number else original(semantic, value)

    def _constant(self, original: Any, semantic: Any, value: Any, dtype: Any) -> Any:
        if type(number := _unwrapped(value)) is not Number:
            return original(semantic, value, dtype)
        if isinstance(number, float) and not dtype.is_floating():
            self.value_of(number, "")
        carrier = tl.float32 if dtype.is_floating() and dtype != tl.float64 else dtype
        slot = (number.expr, carrier)
        if not self._is_final:
            self.slots += [slot] * (slot not in self.slots)
            return original(semantic, 1, dtype)
        return semantic.cast(tl.tensor(self._handles()[self.slots.index(slot)], carrier), dtype)


def _unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, tl.constexpr) else value


def _holds_number(value: Any) -> bool:
    value = _unwrapped(value)
    return any(map(_holds_number, value)) if isinstance(value, (list, tuple, tl.tuple)) else type(value) is Number
