"""Holds the descriptors that a kernel makes itself to the rules of a tensor map.

From sm_90 on, `tl.make_tensor_descriptor` writes a map with no check, and the GPU drops the low bits of its address and
strides. What follows from the arguments becomes a condition of the launch. The kernel asserts the rest.
"""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import triton.language as tl
from triton.language.semantic import TritonSemantic

from .patching import around
from .protocol import Assumption
from .triton_trace import Descriptor, Sum, Term, Trace

ALIGNMENT = 16
_STRIDE_LIMIT = 2**40
_MAKER = "tl.make_tensor_descriptor"
_ADDRESS_RULE = f"{_MAKER} needs an address that is a multiple of {ALIGNMENT} bytes"
_STRIDE_RULE = f"{_MAKER} needs a stride that is a multiple of {ALIGNMENT} bytes, from 0 to 2^40"


@dataclass
class Needs:
    """What a launch must check so that the kernel's descriptors are valid."""

    aligned: set[str] = field(default_factory=set)  # The parameters whose addresses must be aligned.
    assumptions: list[Assumption] = field(default_factory=list)
    are_all: bool = True  # Whether these cover every rule. If not, the kernel is compiled with assertions.


def descriptor_needs(trace: Trace) -> Needs:
    needs = Needs()
    for descriptor in trace.descriptors:
        _add_address(needs, descriptor.base)
        _add_axes(needs, descriptor)
    return needs


def _unaligned(value: Sum) -> list[Term]:
    return [term for term in value.terms if term.number * term.divisor % ALIGNMENT]


def _add_address(needs: Needs, base: Sum) -> None:
    terms = _unaligned(base)
    exact = Sum(tuple(term for term in terms if term.is_exact))
    parts = [Sum((term,)) for term in terms if not term.is_exact] + ([exact] if exact.terms else [])
    if base.parameter is None or not all(any(term.factors for term in part.terms) for part in parts):
        needs.are_all = False
        return
    needs.aligned.add(base.parameter)
    needs.assumptions += [Assumption(f"{part} % {ALIGNMENT} == 0", _ADDRESS_RULE) for part in parts]


def _add_axes(needs: Needs, descriptor: Descriptor) -> None:
    for size in descriptor.shape:
        if size.is_exact:
            needs.assumptions.append(Assumption(f"{size} >= 1", f"{_MAKER} cannot describe an empty axis"))
    for size, stride in zip(descriptor.shape[:-1], descriptor.strides):
        if not stride.is_exact:
            needs.are_all = False
            continue
        condition = f"{stride} % {ALIGNMENT} == 0 and {stride} >= 0 and {stride} < {_STRIDE_LIMIT}"
        # The stride of an axis of size 1 is never taken.
        needs.assumptions.append(
            Assumption(f"{size} == 1 or {condition}" if size.is_exact else condition, _STRIDE_RULE)
        )


def asserting_descriptors(source: object) -> AbstractContextManager[object]:
    """Each descriptor asserts the rules as it is made, with or without `debug`."""

    def checked(make: Any, semantic: Any, base: Any, *rest: Any, **keywords: Any) -> Any:
        descriptor = make(semantic, base, *rest, **keywords)
        _assert_rules(semantic, base, descriptor)
        return descriptor

    return around(TritonSemantic, "make_tensor_descriptor", checked)


def _assert_rules(semantic: Any, base: Any, descriptor: Any) -> None:
    def number(value: int) -> Any:
        return semantic.scalar_constant(value, tl.int64)

    def require(condition: Any, rule: str) -> None:
        semantic.builder.create_assert(condition.handle, rule)

    def has_none_of(value: Any, bits: int) -> Any:
        return semantic.equal(semantic.and_(value, number(bits)), number(0))

    require(has_none_of(semantic.cast(base, tl.int64), ALIGNMENT - 1), _ADDRESS_RULE)
    element = number(max(base.dtype.element_ty.primitive_bitwidth // 8, 1))
    for size, stride in list(zip(descriptor.shape, descriptor.strides))[:-1]:
        fits = has_none_of(semantic.mul(stride, element, False), -_STRIDE_LIMIT | (ALIGNMENT - 1))
        require(semantic.or_(fits, semantic.less_equal(size, number(1))), _STRIDE_RULE)
