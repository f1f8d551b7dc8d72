"""A contract's expressions as values, with Python's meaning, simplified as they are made.

Sums and products of integers are kept as polynomials, so that equal sizes compare equal and `m * d // d` is `m`.
`str` gives the text for a contract. A constant is a plain Python number.
"""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Union

Value = Union["Expr", int, float]
_Terms = dict[tuple["Expr", ...], int]  # Each product's coefficient.

_MAX_TERMS = 64
_COMPUTED: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "not": operator.not_,
    "min": min,
    "max": max,
    "float": float,
    "floor": math.floor,
    "ceil": math.ceil,
    "sqrt": math.sqrt,
    "log2": math.log2,
    "pow": math.pow,
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
    "if": lambda condition, a, b: a if condition else b,
    "cdiv": lambda a, b: -(-a // b),
    "next_pow2": lambda a: 1 << max(a - 1, 0).bit_length(),
    "ilog2": lambda a: a.bit_length() - 1,
}
_OPPOSITES = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}
_LOOSEST_FIRST = (("or",), ("and",), ("not",), _OPPOSITES, ("|",), ("^",), ("&",), ("<<", ">>"), ("+", "-", "sum"))
_LEVELS = {op: level for level, ops in enumerate((*_LOOSEST_FIRST, ("*", "/", "//", "%"))) for op in ops}
_ATOM = len(_LOOSEST_FIRST) + 1
_KEEP_SIGN = ("*", "+", "//", "%", "cdiv", "min", "max", "<<", ">>", "&", "|", "^", "/", "float", "floor", "ceil")


class Inexpressible(Exception):
    """No expression of a contract means the same."""


@dataclass(frozen=True)
class Expr:
    op: str  # "name", "sum", or an operator or a function of contracts.
    operands: tuple[Any, ...]  # Of a name, its text, place and whether it is a size. Of a sum, the items of its terms.
    kind: type = int

    def __str__(self) -> str:
        if self.op == "name":
            return str(self.operands[0])
        if self.op == "sum":
            return _sum_text(self.operands)
        if self.op == "if":
            return "({1} if {0} else {2})".format(*map(text_of, self.operands))
        if self.op not in _LEVELS:
            return f"{self.op}({', '.join(map(text_of, self.operands))})"
        level = _LEVELS[self.op]
        if self.op == "not":
            return f"not {_grouped(self.operands[0], _ATOM)}"
        left, right = self.operands
        is_joint = self.op in ("and", "or")
        return f"{_grouped(left, level + (self.op in _OPPOSITES))} {self.op} {_grouped(right, level + (not is_joint))}"


def name(text: str, kind: type = int, *, place: int = 0, is_size: bool = False) -> Expr:
    """`place` orders the factors of a product. A size is never negative."""
    return Expr("name", (text, place, is_size), kind)


def kind_of(value: Value) -> type:
    return value.kind if isinstance(value, Expr) else type(value)


def text_of(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def names_in(value: Value) -> set[Expr]:
    if not isinstance(value, Expr):
        return set()
    return {value} if value.op == "name" else names_among(_parts(value))


def names_among(values: Iterable[Value]) -> set[Expr]:
    return {found for value in values for found in names_in(value)}


def in_order(names: Iterable[Expr]) -> list[Expr]:
    return sorted(names, key=_place_of)


def substituted(value: Value, known: Mapping[Expr, Value]) -> Value:
    if not isinstance(value, Expr) or value.op == "name" or value in known:
        return known.get(value, value) if isinstance(value, Expr) else value
    if value.op != "sum":
        return apply(value.op, *(substituted(part, known) for part in value.operands))
    total: Value = 0
    for factors, coefficient in value.operands:
        total = apply("+", total, product([coefficient, *(substituted(factor, known) for factor in factors)]))
    return total


def product(factors: Iterable[Value]) -> Value:
    result: Value = 1
    for factor in factors:
        result = apply("*", result, factor)
    return result


def exact_quotient(dividend: Value, divisor: Value) -> Value | None:
    """If the divisor is one product, and a part of each of the dividend's."""
    if dividend == divisor != 0:
        return 1
    if len(terms := _terms(divisor)) != 1:
        return None
    [(factors, by)] = terms.items()
    quotient: _Terms = {}
    for term, coefficient in _terms(dividend).items():
        if coefficient % by or Counter(factors) - Counter(term):
            return None
        quotient[_ordered((Counter(term) - Counter(factors)).elements())] = coefficient // by
    return _from_terms(quotient)


def is_never_negative(value: Value) -> bool:
    if not isinstance(value, Expr):
        return value >= 0
    if value.op == "name":
        return bool(value.operands[2]) or value.kind is bool
    if value.op == "sum" and any(coefficient < 0 for _, coefficient in value.operands):
        return False
    keeps_sign = value.op in (*_KEEP_SIGN, "sum") and all(map(is_never_negative, _parts(value)))
    return keeps_sign or value.kind is bool or value.op in ("next_pow2", "ilog2")


def apply(op: str, *operands: Value) -> Value:
    if not any(isinstance(it, Expr) for it in operands):
        return _COMPUTED[op](*operands)  # type: ignore[no-any-return]
    if op in (">=", "<") and kind_of(operands[0]) is int and operands[1] == -(2**63):
        return op == ">="
    if op in ("<=", ">") and kind_of(operands[0]) is int and type(operands[1]) is int and operands[1] >= 2**63 - 1:
        return op == "<="
    if any(not isinstance(it, Expr) and (it != it or (isinstance(it, int) and abs(it) >= 2**63)) for it in operands):
        raise Inexpressible(f"a contract cannot write {' or '.join(map(str, operands))}")
    if op == "if":  # Both sides are of one kind.
        return (
            Expr(op, operands, kind_of(operands[1]))
            if isinstance(operands[0], Expr)
            else operands[2 - bool(operands[0])]
        )
    if op in ("not", "and", "or"):
        return _logic(op, *operands)
    if float in map(kind_of, operands) or op in ("/", "float", "sqrt", "log2", "pow"):
        return _of_floats(op, *operands)
    simpler = _of_integers(op, *operands) if len(operands) == 2 else operands[0] if op in ("floor", "ceil") else None
    return Expr(op, operands, bool if op in _OPPOSITES else int) if simpler is None else simpler


def _logic(op: str, *operands: Value) -> Value:
    first, *rest = (it if kind_of(it) is bool else apply("!=", it, 0) for it in operands)
    if op != "not":
        for one, other in ((first, rest[0]), (rest[0], first)):
            if not isinstance(one, Expr):
                return other if one == (op == "and") else one
        return first if first == rest[0] else Expr(op, (first, rest[0]), bool)
    assert isinstance(first, Expr)
    if first.op in ("==", "!=") or (first.op in _OPPOSITES and float not in map(kind_of, first.operands)):
        return Expr(_OPPOSITES[first.op], first.operands, bool)
    return first.operands[0] if first.op == "not" else Expr("not", (first,), bool)


def _of_floats(op: str, first: Value, *rest: Value) -> Value:
    if op in ("//", "%", "<<", ">>", "&", "|", "^", "cdiv", "next_pow2", "ilog2"):
        raise Inexpressible(f"it uses {op} on a float")
    if op == "float" and kind_of(first) is float:
        return first
    if op == "/" and float not in map(kind_of, (first, *rest)):
        first = apply("float", first)
    if op in ("floor", "ceil") and isinstance(first, Expr) and first.op == "/":
        dividend, divisor = first.operands
        if isinstance(dividend, Expr) and dividend.op == "float" and kind_of(divisor) is int:
            return apply("//" if op == "floor" else "cdiv", dividend.operands[0], divisor)
    return Expr(op, (first, *rest), bool if op in _OPPOSITES else int if op in ("floor", "ceil") else float)


def _of_integers(op: str, a: Value, b: Value) -> Value | None:
    if op in ("+", "-", "*"):
        return _polynomial(op, _terms(a), _terms(b))
    if op in (*_OPPOSITES, "min", "max") and isinstance(gap := apply("-", a, b), int):
        return bool(_COMPUTED[op](gap, 0)) if op in _OPPOSITES else a if _COMPUTED[op](gap, 0) == gap else b
    if op in (">=", "<") and b == 0 and is_never_negative(a):
        return op == ">="
    if op in ("//", "cdiv", "%") and (quotient := exact_quotient(a, b)) is not None:
        return 0 if op == "%" else quotient
    if op == "//" and is_never_negative(b):
        rounded_up = apply("+", apply("-", a, b), 1)
        return apply("cdiv", rounded_up, b) if len(_terms(rounded_up)) < len(_terms(a)) else None
    if op in ("&", "|") and kind_of(a) is kind_of(b) is bool:
        return _logic("and" if op == "&" else "or", a, b)
    if op == "&" and isinstance(b, int) and b >= 0 and b & (b + 1) == 0:
        return apply("%", a, b + 1)
    return None


def _polynomial(op: str, a: _Terms, b: _Terms) -> Value | None:
    if len(a) * len(b) > _MAX_TERMS:
        return None
    terms: Counter[tuple[Expr, ...]] = Counter()
    if op == "*":
        for left in a:
            terms.update({_ordered(left + right): a[left] * b[right] for right in b})
    else:
        terms.update(a)
        (terms.update if op == "+" else terms.subtract)(b)
    return _from_terms(terms)


def _terms(value: Value) -> _Terms:
    if not isinstance(value, Expr):
        return {(): int(value)} if value else {}
    return dict(value.operands) if value.op == "sum" else {(value,): 1}


def _from_terms(terms: _Terms) -> Value:
    kept = sorted(
        (term for term in terms.items() if term[1]), key=lambda it: (-len(it[0]), list(map(_place_of, it[0])))
    )
    if not kept or not kept[0][0]:
        return kept[0][1] if kept else 0
    is_bare = len(kept) == 1 and len(kept[0][0]) == 1 and kept[0][1] == 1 and kept[0][0][0].kind is int
    return kept[0][0][0] if is_bare else Expr("sum", tuple(kept))


def _place_of(factor: Expr) -> tuple[int, str]:
    return min(it.operands[1] for it in names_in(factor)), str(factor)


def _ordered(factors: Iterable[Expr]) -> tuple[Expr, ...]:
    return tuple(sorted(factors, key=_place_of))


def _parts(value: Expr) -> Iterator[Value]:
    return (
        (factor for factors, _ in value.operands for factor in factors) if value.op == "sum" else iter(value.operands)
    )


def _grouped(value: Value, least: int) -> str:
    level = _LEVELS.get(value.op, _ATOM) if isinstance(value, Expr) else _ATOM
    if isinstance(value, Expr) and value.op == "sum" and len(value.operands) == 1:
        level = _LEVELS["*"]
    return text_of(value) if level >= least else f"({value})"


def _sum_text(terms: Iterable[tuple[tuple[Expr, ...], int]]) -> str:
    text = ""
    for factors, coefficient in sorted(terms, key=lambda term: term[1] < 0):
        words = [str(abs(coefficient))] * (abs(coefficient) != 1 or not factors) + [
            _grouped(it, _ATOM) for it in factors
        ]
        sign = "-" if coefficient < 0 else "+"
        text += (f" {sign} " if text else sign.strip("+")) + " * ".join(words)
    return text
