"""Compiles a kernel with `tl.constexpr` parameters whose values only a launch knows, if it uses them just as numbers.

Each is a symbolic Number, so Triton does its arithmetic among constexprs as ever, with Python's meaning. Wherever a
result would become a constant in the code, it becomes a hidden parameter instead, which the launch computes. So the
kernel gives what it would with the constant. A use as a shape, a type or an unrolled count is an error.

The hidden parameters have to be known before the code is made, so Triton's front end runs twice.
"""

from __future__ import annotations

import ast
import functools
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
from .symbolic import Domain, Number, compute, unwrapped

_Slot = tuple[Any, Any]  # A hidden parameter's value, and its type.
_LEAST_F32 = 2.0**-126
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
        self.culprits: set[Expr] = set()  # The names that it needed.
        self._divisors: dict[Expr, int] = {}
        self._is_final = False
        self._is_checking_ranges = self._is_beside_floats = False
        self._nodes: list[Any] = []  # Those that are being visited, outermost first.
        self._values: dict[Any, Any] = {}  # What each gave when it was last visited.
        self._generators: list[Any] = []
        self._takes_slots = [True]  # For each function that is being made or called.

    def number(self, text: str, kind: type, divisor: int = 1) -> Number:
        expr = algebra.name(operand(text), kind)
        self._divisors[expr] = divisor
        return Number(self, expr)

    def holds(self, condition: Expr) -> bool:
        if self._is_checking_ranges:
            # Triton asks whether a scalar is negative, and if it is in range. The hidden parameter's type checks both.
            return condition.op != "<"
        if condition.op == "<" and self._nodes and isinstance(self._nodes[-1], ast.For):  # Whether it counts down.
            self._require(algebra.apply(">", *condition.operands))
            return False
        self._fail(condition)

    def value_of(self, number: Number, use: str) -> NoReturn:
        self._fail(number.expr)

    def _fail(self, *values: algebra.Value) -> NoReturn:
        self.culprits = {name for value in values for name in algebra.names_in(value)}
        self.failure = NotJustANumber(
            f"it needs the value of {' and '.join(sorted(map(str, self.culprits)))} as it compiles"
        )
        raise self.failure

    def _guard(self) -> algebra.Value:
        """What holds where the code is now. A helper is compiled once for all its callers, so it has only its own."""
        own = self._nodes[max((i for i, it in enumerate(self._nodes) if isinstance(it, ast.FunctionDef)), default=0) :]
        guard: algebra.Value = True
        for node, part in zip(own, own[1:]):
            if (
                isinstance(node, (ast.If, ast.IfExp))
                and part is not node.test
                and type(test := self._values.get(node.test)) is Number
            ):
                is_taken = part is node.body or (isinstance(node.body, list) and part in node.body)
                guard = algebra.apply("and", guard, test.expr if is_taken else algebra.apply("not", test.expr))
        return guard

    def _require(self, condition: algebra.Value) -> None:
        condition = algebra.apply("or", algebra.apply("not", self._guard()), condition)
        if isinstance(condition, Expr) and condition not in self.conditions:
            self.conditions.append(condition)

    def divisor_of(self, value: algebra.Value) -> int:
        """A power of two."""
        if not isinstance(value, Expr):
            return math.gcd(int(value), 1 << 30)
        if value.op == "sum":
            terms = [math.prod(map(self.divisor_of, (by, *factors))) for factors, by in value.operands]
            return math.gcd(1 << 30, *terms)
        if value.op == "if":
            return math.gcd(*map(self.divisor_of, value.operands[1:]))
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
        name = next((it for it in ("min", "max", "float") if function is generator.builtin_namespace[it]), None)
        if (
            name is None
            or keywords
            or not _holds_number(values)
            or not all(isinstance(it, (int, float)) for it in values)
        ):
            return original(generator, node, function, arguments, keywords)
        if name == "float":
            return tl.constexpr(compute("float", *values))
        if len({isinstance(it, float) for it in values}) > 1:  # The result has the type of whichever is chosen.
            self._fail(*map(unwrapped, values))
        return tl.constexpr(functools.reduce(functools.partial(compute, name), values))

    def _visit(self, original: Any, generator: Any, node: Any) -> Any:
        self._nodes.append(node)
        try:
            value = self._value_of_node(original, generator, node)
        finally:
            self._nodes.pop()
        self._values[node] = own = _unwrapped(value)
        parent = self._nodes[-1] if self._nodes else None
        if not isinstance(parent, (ast.If, ast.IfExp)) or type(self._values.get(parent.test)) is not Number:
            return value
        if node is parent.test:
            return generator.semantic.to_tensor(compute("not", compute("not", own)))
        # A number in an arm needs no hidden parameter, since the choice between two is a number too.
        return 0 if isinstance(parent, ast.IfExp) and isinstance(own, (int, float)) else value

    def _value_of_node(self, original: Any, generator: Any, node: Any) -> Any:
        is_assertion = isinstance(node, ast.Call) and node.args and ast.unparse(node.func).endswith("static_assert")
        if is_assertion and type(asserted := _unwrapped(generator.visit(node.args[0]))) is Number:
            self._require(asserted.expr)
            return None
        is_int = isinstance(node, ast.Call) and len(node.args) == 1 and ast.unparse(node.func) == "int"
        if is_int and type(number := _unwrapped(generator.visit(node.args[0]))) is Number:
            is_whole = isinstance(number, int)
            return tl.constexpr(
                number + 0 if is_whole else compute("if", number >= 0, math.floor(number), math.ceil(number))
            )
        if isinstance(node, ast.BoolOp) and (joined := self._join(generator, node)) is not None:
            return joined
        value = original(generator, node)
        if isinstance(node, ast.IfExp) and type(test := self._values[node.test]) is Number:
            arms = [self._values[node.body], self._values[node.orelse]]
            if any(isinstance(it, (int, float)) for it in arms):
                return tl.constexpr(compute("if", test, *self._of_one_kind(arms, test)))
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Is, ast.IsNot)):
            sides = [self._values[node.left], self._values[node.comparators[0]]]
            if _holds_number(sides) and sides[0].__class__ is sides[1].__class__:
                if not isinstance(sides[0], bool):
                    self._fail(*map(unwrapped, sides))
                return tl.constexpr(compute("==" if isinstance(node.ops[0], ast.Is) else "!=", *sides))
        return value

    def _of_one_kind(self, arms: list[Any], test: Number) -> list[Any]:
        """Otherwise the type of the result would depend on the test."""
        if arms[0].__class__ is not arms[1].__class__:
            self._fail(test.expr)
        return arms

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
        before = self._is_checking_ranges, self._is_beside_floats
        self._is_checking_ranges = True
        self._is_beside_floats = any(isinstance(it, tl.tensor) and it.dtype.is_floating() for it in arguments)
        try:
            return original(*arguments, **keywords)
        finally:
            self._is_checking_ranges, self._is_beside_floats = before

    def _to_tensor(self, original: Any, semantic: Any, value: Any, *rest: Any, **keywords: Any) -> Any:
        if type(number := _unwrapped(value)) is not Number:
            return original(semantic, value, *rest, **keywords)
        return semantic.scalar_constant(number, self._type_of(original, semantic, number))

    def _type_of(self, original: Any, semantic: Any, value: Any) -> Any:
        if type(value) is not Number:
            return original(semantic, value)
        if isinstance(value, float) and not self._is_beside_floats:  # Triton would make a smaller constant an f64.
            is_tiny = compute("and", value > -_LEAST_F32, value < _LEAST_F32)
            self._require(unwrapped(compute("or", compute("not", is_tiny), value == 0)))
        return _TYPES[value.expr.kind]

    def _constant(self, original: Any, semantic: Any, value: Any, dtype: Any) -> Any:
        if type(number := _unwrapped(value)) is not Number:
            return original(semantic, value, dtype)
        if isinstance(number, float) and not dtype.is_floating():
            self.value_of(number, "")
        carrier = tl.float32 if dtype.is_floating() and dtype != tl.float64 else dtype
        expr = number.expr
        slot = (expr if expr.op == "name" else algebra.apply("if", self._guard(), expr, expr.kind(0)), carrier)
        if not self._is_final:
            self.slots += [slot] * (slot not in self.slots)
            return original(semantic, 1, dtype)
        return semantic.cast(tl.tensor(self._handles()[self.slots.index(slot)], carrier), dtype)


def _unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, tl.constexpr) else value


def _holds_number(value: Any) -> bool:
    value = _unwrapped(value)
    return any(map(_holds_number, value)) if isinstance(value, (list, tuple, tl.tuple)) else type(value) is Number
