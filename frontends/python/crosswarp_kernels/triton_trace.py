"""Follows integers and pointers through Triton's IR as polynomials in the kernel's arguments.

It reads the IR after helpers are inlined. It finds the operands of `tl.make_tensor_descriptor`, and constants that are
used as addresses.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from .protocol import Parameter, Passed, leaves_of, operand

_NAME = r"%[\w$.#-]+"
_OPERATION = re.compile(rf"\s*({_NAME}) = \"?([\w.]+)(.*)")
_SAME_VALUE = ("arith.extsi", "arith.extui", "arith.trunci", "tt.bitcast", "tt.splat", "tt.broadcast", "tt.expand_dims")
_MAX_TERMS = 32
_LEAST_ADDRESS = 2**32


@dataclass(frozen=True)
class Term:
    """A number, times expressions of the contract, times some unknown integer unless it is exact."""

    number: int = 1
    factors: tuple[str, ...] = ()
    divisor: int = 1  # Of the factors' product.
    is_exact: bool = True

    def __mul__(self, other: Term) -> Term:
        return Term(
            self.number * other.number,
            self.factors + other.factors,
            self.divisor * other.divisor,
            self.is_exact and other.is_exact,
        )

    def __str__(self) -> str:
        return " * ".join([*self.factors, *([str(self.number)] if self.number != 1 or not self.factors else [])])


@dataclass(frozen=True)
class Sum:
    """An integer. Or a pointer: the parameter that it came from, and its offset in bytes."""

    terms: tuple[Term, ...] = (Term(is_exact=False),)
    parameter: str | None = None

    def __mul__(self, other: Sum) -> Sum:
        return Sum(tuple(left * right for left in self.terms for right in other.terms))

    def __add__(self, other: Sum) -> Sum:
        return Sum(self.terms + other.terms, self.parameter)

    def __str__(self) -> str:
        return operand(" + ".join(map(str, self.terms)))

    @property
    def is_exact(self) -> bool:
        return all(term.is_exact for term in self.terms)


@dataclass
class Descriptor:
    """One `tl.make_tensor_descriptor`."""

    base: Sum
    shape: list[Sum]
    strides: list[Sum]  # In bytes.


def _number(value: int) -> Sum:
    return Sum((Term(value),))


def _element_bytes(types: str) -> Sum:
    found = re.search(r"<[a-z]+(\d+)", types)
    return _number(max(int(found[1]) // 8, 1)) if found else Sum()


class Trace:
    def __init__(self, ir: str, parameters: list[Parameter], bound: dict[str, Passed]) -> None:
        self.descriptors: list[Descriptor] = []
        self.address: int | None = None  # A constant that is made a pointer.
        self._values: dict[str, Sum] = {}
        self._addresses: dict[str, int] = {}
        for line in ir.splitlines():
            if "tt.func " in line:
                self._enter(line, parameters if " public " in line else [], bound)
                continue
            found = _OPERATION.match(line)
            # Results and the arguments of loops may reuse the names of a region that has ended.
            for name in re.findall(rf"({_NAME})(?= =|:)", line):
                self._values.pop(name, None)
                self._addresses.pop(name, None)
            if found:
                self._follow(*found.groups())

    def _enter(self, line: str, parameters: list[Parameter], bound: dict[str, Passed]) -> None:
        self._values.clear()
        self._addresses.clear()
        owners = [parameter for parameter in _flattened(parameters) for _ in parameter.words]
        bound = leaves_of(bound)
        for name, parameter in zip(re.findall(rf"({_NAME}):", line), owners):
            passed = bound.get(parameter.name)
            constant = passed.constant if passed and passed.kind == "constant" else parameter.default
            if parameter.kind == "tensor":
                self._values[name] = Sum((), parameter.name)
            elif isinstance(constant, int):
                self._set_constant(name, int(constant))
            elif parameter.computed:
                self._values[name] = Sum((Term(1, (operand(parameter.computed),)),))
            elif passed and parameter.kind == "scalar":
                self._values[name] = Sum((Term(1, (operand(passed.text),), passed.divisor),))

    def _set_constant(self, name: str, value: int) -> None:
        self._values[name] = _number(value)
        if value >= _LEAST_ADDRESS:
            self._addresses[name] = value

    def _follow(self, result: str, operation: str, rest: str) -> None:
        text, _, types = rest.partition(" : ")
        names = re.findall(_NAME, text)
        operands = [self._values.get(name, Sum()) for name in names]
        address = next((self._addresses[name] for name in names if name in self._addresses), None)
        if address is not None and operation in (*_SAME_VALUE, "arith.addi", "arith.select"):
            self._addresses[result] = address
        if operation == "tt.int_to_ptr":
            self.address = self.address or address
        elif operation == "arith.constant" and (digits := re.fullmatch(r" (?:dense<)?(-?\d+)>?", text)):
            self._set_constant(result, int(digits[1]))
        elif operation == "tt.make_tensor_descriptor":
            rank = len(operands) // 2
            strides = [stride * _element_bytes(types) for stride in operands[1 + rank :]]
            self.descriptors.append(Descriptor(operands[0], operands[1 : 1 + rank], strides))
        elif (value := _computed(operation, operands, types)) and len(value.terms) <= _MAX_TERMS:
            self._values[result] = value


def _flattened(parameters: list[Parameter]) -> list[Parameter]:
    return [leaf for parameter in parameters for leaf in _flattened(parameter.members) or [parameter]]


def _computed(operation: str, operands: list[Sum], types: str) -> Sum | None:
    if operation in _SAME_VALUE:
        return operands[0]
    if operation == "arith.addi":
        return operands[0] + operands[1]
    if operation == "arith.subi":
        return operands[0] + operands[1] * _number(-1)
    if operation == "arith.muli":
        return operands[0] * operands[1]
    if operation == "tt.addptr":
        return operands[0] + operands[1] * _element_bytes(types)
    if operation == "arith.select" and operands[1].parameter == operands[2].parameter:
        either = operands[1] + operands[2]
        return Sum(tuple(replace(term, is_exact=False) for term in either.terms), either.parameter)
    return None
