"""The parameters whose layout Triton settles only as it compiles: tensor descriptors, and its own scratch memory.

This follows Triton's launcher. The build compares the result with the PTX, and refuses a version that differs.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from .protocol import Parameter, Passed, Request, Word

# By the value of CUtensorMapSwizzle.
_SWIZZLE_BYTES = (0, 32, 64, 128)
# A descriptor that became a pointer carries these, which a contract leaves off. Not every version has both.
_FLAGS = [name for name in ("padding", "round_f32_to_tf32") if hasattr(TensorDescriptor, name)]


def descriptor_type(request: Request, passed: Passed, element: str, *, is_gluon: bool) -> str:
    if not passed.box:
        request.refuse(f"the box of `{passed.text}` is known only at launch, but Triton compiles it in", passed.where)
    if any(size.bit_count() != 1 for size in passed.box):
        request.refuse(f"the box of `{passed.text}` is {passed.box}, but Triton needs powers of two", passed.where)
    return descriptor_spelling(element, passed.box, passed.swizzle, is_gluon=is_gluon)


def descriptor_spelling(element: str, box: list[int], swizzle: int | None, *, is_gluon: bool) -> str:
    """In Gluon, the host also chooses the layout in shared memory."""
    if not is_gluon:
        return f"tensordesc<{element}{box}>"
    from triton.experimental.gluon.language import NVMMASharedLayout

    layout = NVMMASharedLayout.get_default_for(box, tl.str_to_ty(element, None))
    return f"tensordesc<{element}{box},{layout if swizzle is None else replace(layout, swizzle_byte_width=swizzle)!r}>"


def laid_out(request: Request, declared: list[Parameter], metadata: Any) -> list[Parameter]:
    maps = iter(metadata.tensordesc_meta or [])
    parameters = [
        _descriptor(request, parameter, next(maps, None)) if parameter.kind == "tensor_map" else parameter
        for parameter in declared
    ]
    if metadata.profile_scratch_size:
        request.refuse(f"{request.function} is instrumented for Triton's profiler, which a package cannot run")
    size = metadata.global_scratch_size
    return [
        *parameters,
        Parameter(
            "hidden", "global_scratch", "pointer", words=[Word("address" if size else "zero")], scratch_per_block=size
        ),
        Parameter("hidden", "profile_scratch", "pointer", words=[Word("zero")]),
    ]


def _descriptor(request: Request, parameter: Parameter, tensor_map: dict[str, Any] | None) -> Parameter:
    def geometry(shape_dtype: str) -> list[Word]:
        axes = range(len(parameter.box))
        return [Word("shape", shape_dtype, axis) for axis in axes] + [Word("stride", "i64", axis) for axis in axes]

    if tensor_map is None:  # Before sm_90, its loads and stores are ordinary ones.
        flags = [Word("zero", "bool") for _ in _FLAGS]
        return replace(parameter, box=[], words=[Word("address"), *geometry("i64"), *flags, *geometry("i32")])
    if tensor_map["fp4_padded"]:
        request.refuse(f"Triton reads {parameter.name} as padded 4-bit floats, which a tensor map here cannot hold")
    return replace(
        parameter,
        words=[Word("tensor_map"), *geometry("i32")],
        box=list(tensor_map["block_size"]),
        swizzle=_SWIZZLE_BYTES[tensor_map["swizzle"]],
    )
