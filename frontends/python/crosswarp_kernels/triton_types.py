"""The contract's dtypes, as Triton spells them."""

from __future__ import annotations

import triton.language as tl

from .protocol import DType, Request

TYPES = {
    **{f"{sign}{bits}": f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64)},
    "bool": "u1",
    "f16": "fp16",
    "bf16": "bf16",
    "f32": "fp32",
    "f64": "fp64",
    "f8e4m3": "fp8e4nv",
    "f8e5m2": "fp8e5",
}
DTYPES = {"i1": "bool", **{theirs: ours for ours, theirs in TYPES.items()}}


def type_of(request: Request, dtype: str, where: str = "") -> str:
    if dtype not in TYPES:
        request.refuse(f"Triton has no type for {dtype}", where)
    return TYPES[dtype]


def as_constexpr(request: Request, value: object) -> object:
    return tl.str_to_ty(type_of(request, value.name), None) if isinstance(value, DType) else value


def number_type(value: object) -> str:
    """What Triton's launcher makes of a Python number."""
    if isinstance(value, bool):
        return "u1"
    if isinstance(value, int):
        return "i32" if -(2**31) <= value < 2**31 else "i64" if value < 2**63 else "u64"
    return "fp32"
