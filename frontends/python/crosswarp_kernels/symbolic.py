"""A number whose value only a launch will know, for host code that runs at build time.

Arithmetic on it builds an expression of the contract. Whatever needs more than that, such as a branch, is put to its
Domain, which records a condition or fails.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from . import algebra
from .algebra import Expr, Inexpressible, Value

_UFUNCS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv}
_UFUNCS |= {"floor_divide": operator.floordiv, "remainder": operator.mod}


class Domain:
    compares_at_once = True  # Otherwise a comparison gives a Number, which is tested only if it is branched on.

    def holds(self, condition: Expr) -> bool:
        raise NotImplementedError

    def value_of(self, number: Number, use: str) -> int | float:
        """For a `use` that no expression stands for."""
        raise NotImplementedError

    def show(self, number: Number) -> str:
        return str(number.expr)

    def made(self, value: Value, *operands: object) -> Any:
        """A constant stays a plain number."""
        return Number(self, value) if isinstance(value, Expr) else value


def unwrapped(value: Any) -> Value:
    return value.expr if type(value) is Number else value


def compute(op: str, *operands: Any) -> Any:
    """A contract's operator or function, of numbers that may be symbolic."""
    domain = next((it.domain for it in operands if type(it) is Number), None)
    result = algebra.apply(op, *map(unwrapped, operands))
    return result if domain is None else domain.made(result, *operands)


def _plain(value: object) -> Any:
    """NumPy's scalars and Triton's constexprs stand for numbers too. None for anything else."""
    if type(value) is Number or type(value) in (bool, int, float):
        return value
    if type(value).__name__ == "constexpr" or type(value).__module__ == "numpy":
        return _plain(value.item() if hasattr(value, "item") else vars(value)["value"])
    return float(value) if isinstance(value, float) else int(value) if isinstance(value, int) else None


def _method(op: str, fallback: Callable[[Any, Any], Any], *, reflected: bool = False) -> Callable[[Any, Any], Any]:
    def method(number: Number, other: object) -> Any:
        if (operand := _plain(other)) is None:
            return NotImplemented
        operands = (operand, number) if reflected else (number, operand)
        try:
            result = _power(*operands) if op == "**" else compute(op, *operands)
        except Inexpressible as reason:
            return fallback(*(it.domain.value_of(it, str(reason)) if type(it) is Number else it for it in operands))
        return bool(result) if isinstance(result, bool) and number.domain.compares_at_once else result

    return method


def _both(op: str, fallback: Callable[[Any, Any], Any]) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    return _method(op, fallback), _method(op, fallback, reflected=True)


def _power(base: Any, exponent: Any) -> Any:
    is_shift = type(base) is int and base == 2  # A launch refuses a negative one.
    may_be_negative = not is_shift or exponent.domain.compares_at_once
    if isinstance(base, float) or isinstance(exponent, float) or (may_be_negative and exponent < 0):
        return compute("pow", base, exponent)
    if is_shift:
        return compute("<<", 1, exponent)
    if type(exponent) is Number or exponent > 8:
        raise Inexpressible("it takes a power of an integer")
    return base.domain.made(algebra.product([base.expr] * exponent), base)


class Number:
    """`isinstance` takes it for a bool, an int or a float, but it is none, so no code can read it unnoticed."""

    def __init__(self, domain: Domain, expr: Expr, *, is_stride: bool = False) -> None:
        self.domain = domain
        self.expr = expr
        self.is_stride = is_stride  # It comes from one, and so tells a kernel no size.

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self.expr.kind

    __add__, __radd__ = _both("+", operator.add)
    __sub__, __rsub__ = _both("-", operator.sub)
    __mul__, __rmul__ = _both("*", operator.mul)
    __truediv__, __rtruediv__ = _both("/", operator.truediv)
    __floordiv__, __rfloordiv__ = _both("//", operator.floordiv)
    __mod__, __rmod__ = _both("%", operator.mod)
    __pow__, __rpow__ = _both("**", operator.pow)
    __lshift__, __rlshift__ = _both("<<", operator.lshift)
    __rshift__, __rrshift__ = _both(">>", operator.rshift)
    __and__, __rand__ = _both("&", operator.and_)
    __or__, __ror__ = _both("|", operator.or_)
    __xor__, __rxor__ = _both("^", operator.xor)
    __eq__, __ne__ = _method("==", operator.eq), _method("!=", operator.ne)
    __lt__, __le__ = _method("<", operator.lt), _method("<=", operator.le)
    __gt__, __ge__ = _method(">", operator.gt), _method(">=", operator.ge)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        """NumPy's scalars do their arithmetic with it through this too."""
        name, operands = ufunc.__name__, [_plain(it) for it in inputs]
        if method == "__call__" and not keywords and all(it is not None for it in operands):
            if name in _UFUNCS:
                return _UFUNCS[name](*operands)
            if name in ("sqrt", "log2"):
                return compute(name, self)
        known = (self.domain.value_of(it, "NumPy computes with it") if type(it) is Number else it for it in inputs)
        return getattr(ufunc, method)(*known, **keywords)

    def __bool__(self) -> bool:
        condition = self.expr if self.expr.kind is bool else algebra.apply("!=", self.expr, 0)
        return self.domain.holds(condition) if isinstance(condition, Expr) else bool(condition)

    def __neg__(self) -> Any:
        return self * -1

    def __pos__(self) -> Any:
        return self

    def __invert__(self) -> Any:
        return -1 - self

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __ceil__(self) -> Any:
        return compute("ceil", self)

    def __floor__(self) -> Any:
        return compute("floor", self)

    def __trunc__(self) -> Any:
        return self + 0 if isinstance(self, int) else compute("floor" if self >= 0 else "ceil", self)

    def bit_length(self) -> Any:
        return compute("ilog2", abs(self)) + 1 if self else 0

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.domain.value_of(self, "it is rounded"), digits)

    def __index__(self) -> int:
        return operator.index(self.domain.value_of(self, "it is used as a count"))  # type: ignore[arg-type]

    def __int__(self) -> int:
        return int(self.domain.value_of(self, "it is made an int"))

    def __float__(self) -> float:
        return float(self.domain.value_of(self, "it is made a float"))

    def __hash__(self) -> int:
        return hash(self.domain.value_of(self, "it is used as a key"))

    def __format__(self, spec: str) -> str:
        return format(self.domain.value_of(self, "it is formatted"), spec) if spec else repr(self)

    def __repr__(self) -> str:
        return self.domain.show(self)

    def __copy__(self) -> Number:
        return self

    def __deepcopy__(self, memo: object) -> Number:
        return self


def next_power_of_2(n: Any) -> Any:
    """Triton's, which gives 0 for 0."""
    return compute("next_pow2", n) if n > 0 else 0
