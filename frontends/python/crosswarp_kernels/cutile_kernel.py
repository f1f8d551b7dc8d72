"""Compiles a cuTile kernel, which gives a cubin and no PTX. It patches cuTile's internals to inspect its IR."""

from __future__ import annotations

import io
import math
import re
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cuda.tile as ct
from cuda.tile import _compile, compilation
from cuda.tile._exception import TileError
from cuda.tile._ir.ir import MemoryEffect

from .arguments import absences, bind, refuse_unknown_constant, refuse_written_input, values_by_name
from .cutile_optional import refuse_none_tests
from .protocol import COMMON_DTYPES, DType, Entry, Parameter, Passed, Refusal, Request, Word, keep_cubin
from .source import Source

_OPTIONS = ("num_ctas", "occupancy")
_OLDEST = 80
_FIRST_EXACT = 90  # From this capability on, tileiras targets the `a` form, which runs on that capability alone.
_NO_TILEIRAS = (
    "cuTile's assembler, tileiras, was not found. "
    "Put the one from CUDA 13.3 or later on PATH, or run `pip install 'crosswarp[cutile]'`."
)
_TYPES = {
    **{ours: getattr(ct, theirs) for ours, theirs in COMMON_DTYPES.items()},
    "bool": ct.bool_,
    "f8e4m3": ct.float8_e4m3fn,
    "f8e5m2": ct.float8_e5m2,
    "f8e8m0": ct.float8_e8m0fnu,
}
_DTYPES = {theirs: ours for ours, theirs in _TYPES.items()}


def compile_cutile(source: Source, request: Request, kernel: Any, folder: Path) -> list[Entry]:
    if request.capabilities[0] < _OLDEST:
        raise Refusal(f"{source.shown}: {request.kernel}: cuTile needs sm_{_OLDEST} or later")
    try:
        kernel = kernel.replace_hints(**request.options_of("cuTile", _OPTIONS))
    except ValueError as error:
        request.refuse(str(error))
    constraints, parameters, bound = _describe_call(request, kernel._annotated_function)
    name = kernel._pyfunc.__name__
    symbol = name if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) else "kernel"
    convention = compilation.CallingConvention.cutile_python_v3()
    transform = _compile._transform_ir

    def export(capability: int, changed: dict[str, Any]) -> bytes:
        chosen = [changed.get(each.name, usual) for each, usual in zip(parameters, constraints, strict=True)]
        signature, cubin = compilation.KernelSignature(chosen, convention, symbol), io.BytesIO()
        compilation.export_kernel(
            kernel, [signature], cubin, gpu_code=f"sm_{capability}", output_format="cubin", debug_info="none"
        )
        return cubin.getvalue()

    def checked_transform(body: Any, bytecode_version: Any, flat_parameters: Any) -> Any:
        flow = transform(body, bytecode_version, flat_parameters)
        passed = [each.name for each in parameters if each.words]
        addresses = {name: words[0] for name, (words, _) in zip(passed, flat_parameters, strict=True)}
        _refuse_written_inputs(source, request, bound, addresses, body, flow)
        return flow

    def entry_for(capability: int) -> Entry:
        try:
            with patch.object(_compile, "_transform_ir", checked_transform):
                cubin = export(capability, {})
        except (TileError, TypeError, FileNotFoundError) as error:
            raise _explain(source, request, capability, error) from None
        release = re.search(r"release (\d+)\.(\d+)", _compile._get_compiler_version_string() or "")
        if release is None:
            request.refuse("tileiras --version names no CUDA release")
        return Entry(
            compiler=f"cuda-tile {version('cuda-tile')}",
            ptx="",
            parameters=parameters,
            shared_bytes=0,
            cubin_file=keep_cubin(folder, cubin),
            cubin_toolkit=int(release[1]) * 10 + int(release[2]),
            cubin_target=f"sm_{capability}{'a' if capability >= _FIRST_EXACT else ''}",
            assumptions=absences(request, [each.name for each in parameters], bound),
        )

    entries = [entry_for(capability) for capability in request.capabilities]
    refuse_none_tests(source, request, bound, lambda changed: export(request.capabilities[0], changed))
    return entries


def _describe_call(request: Request, function: Any) -> tuple[list[Any], list[Parameter], dict[str, Passed]]:
    """The arguments as cuTile takes them, and as the build is told of them."""
    annotations = dict(zip(function.pysig.parameters, function.parameter_annotations, strict=True))
    for name, annotation in annotations.items():
        if annotation.KIND != "leaf" or annotation.list is not None:
            request.refuse(f"parameter {name} of {request.function} is a tuple or a list, which a contract cannot pass")
    defaults = {
        name: each.default for name, each in function.pysig.parameters.items() if each.default is not each.empty
    }
    known = {*defaults, *request.constants, *request.names, *request.options}
    bound = bind(
        request, function.pyfunc, [name for name in annotations if name in known and annotations[name].constant]
    )
    defaults |= values_by_name(request, [name for name in annotations if name not in bound])
    sharing = _sharing_memory(bound)
    constraints, parameters = [], []
    for name, annotation in annotations.items():
        passed = bound[name].as_constant() if name in bound and annotation.constant else bound.get(name)
        if passed is None:
            if name not in defaults:
                request.refuse(f"nothing is passed for parameter {name} of {request.function}")
            constraint, parameter = _constant(request, name, defaults[name], has_default=True)
        elif passed.kind == "null" or (passed.kind == "constant" and annotation.scalar is None):
            constraint, parameter = _constant(request, name, None if passed.kind == "null" else passed.constant)
        elif annotation.constant:
            refuse_unknown_constant(request, name, passed, "ct.Constant")
        elif passed.kind == "tensor":
            constraint, parameter = _array(request, name, passed, annotation.array, name in sharing)
        else:
            constraint, parameter = _scalar(request, name, passed, annotation.scalar)
        constraints.append(constraint)
        parameters.append(parameter)
    return constraints, parameters, bound


def _sharing_memory(bound: dict[str, Passed]) -> set[str]:
    """The parameters whose memory may be written through another, or read through another while they write it."""
    uses = Counter(passed.text for passed in bound.values() if passed.written)
    names = {name for name, passed in bound.items() if passed.aliased or uses[passed.text] > 1}
    return names if len(names) > 1 else set()


def _type_of(request: Request, dtype: str, where: str = "") -> Any:
    if dtype not in _TYPES:
        request.refuse(f"cuTile has no type for {dtype}", where)
    return _TYPES[dtype]


def _constant(request: Request, name: str, value: object, has_default: bool = False) -> tuple[Any, Parameter]:
    constraint = compilation.ConstantConstraint(_type_of(request, value.name) if isinstance(value, DType) else value)
    return constraint, Parameter("compile_time", name, "ct.Constant", has_default=has_default)


def _scalar(request: Request, name: str, passed: Passed, annotation: Any) -> tuple[Any, Parameter]:
    if passed.kind not in ("scalar", "integer", "real", "constant"):
        request.refuse(f"`{passed.text}` is not a number or a tensor, which is all that cuTile takes", passed.where)
    unannotated = {"scalar": passed.dtype, "real": "f32"}.get(passed.kind, "i32")
    dtype = _DTYPES[annotation.dtype] if annotation else unannotated
    constraint = compilation.ScalarConstraint(_type_of(request, dtype, passed.where))
    return constraint, Parameter("scalar", name, str(constraint.dtype), dtype, [Word("value", dtype)])


def _array(request: Request, name: str, passed: Passed, annotation: Any, is_shared: bool) -> tuple[Any, Parameter]:
    if passed.batch:
        request.refuse(f"{passed.text} has `...`, but a cuTile array has a fixed rank", passed.where)
    index_dtype = annotation.index_dtype if annotation else ct.int32
    # An absent tensor has sizes and strides of 0, whatever the signature says.
    sizes = [None if passed.optional else axis.size for axis in passed.axes]
    constraint = compilation.ArrayConstraint(
        _type_of(request, passed.dtype, passed.where),
        passed.rank,
        index_dtype=index_dtype,
        stride_lower_bound_incl=0,
        alias_groups=["shared"] if is_shared else [],
        may_alias_internally=not (passed.written or passed.contiguous),
        shape_constant=sizes,
        stride_constant=[_known_stride(passed, sizes[axis + 1 :]) for axis in range(passed.rank)],
        shape_divisible_by=[axis.size_divisor for axis in passed.axes],
        stride_divisible_by=[axis.stride_divisor for axis in passed.axes],
        base_addr_divisible_by=passed.divisor,
    )
    words = [Word(role, _DTYPES[index_dtype], axis) for role in ("shape", "stride") for axis in range(passed.rank)]
    return constraint, Parameter("tensor", name, "ct.Array", passed.dtype, [Word("address"), *words], forwards=True)


def _known_stride(passed: Passed, later_sizes: list[int | None]) -> int | None:
    if passed.strided or (later_sizes and not passed.contiguous) or not all(later_sizes):
        return None
    return math.prod(size for size in later_sizes if size)


def _refuse_written_inputs(
    source: Source, request: Request, bound: dict[str, Passed], addresses: dict[str, Any], body: Any, flow: Any
) -> None:
    """cuTile has no read-only arrays, but it works out, as a mask, which arrays each store may reach."""
    inputs = [
        name for name, passed in bound.items() if passed.kind == "tensor" and not (passed.written or passed.aliased)
    ]
    for operation in body.traverse():
        target = operation.operands.get("view", operation.operands.get("pointer"))
        if operation.memory_effect != MemoryEffect.STORE or target is None:
            continue
        reached = flow[target.name].alias_set  # Negative where that is unknown.
        for name in inputs:
            if reached > 0 and reached & flow[addresses[name].name].alias_set:
                write = source.error_at(operation.loc.filename, operation.loc.line, "it is written here")
                refuse_written_input(request, name, bound[name], write)


def _explain(source: Source, request: Request, capability: int, error: Exception) -> Refusal:
    if isinstance(error, FileNotFoundError):
        return Refusal(f"{request.where}: {request.kernel}: {_NO_TILEIRAS}")
    message = f"{request.kernel}: cuTile failed for sm_{capability}: {getattr(error, 'message', error)}"
    place = getattr(error, "loc", None)
    while place is not None and not source.is_users(place.filename or ""):
        place = place.call_site
    return source.error_at(place.filename, place.line, message) if place else Refusal(f"{request.where}: {message}")
