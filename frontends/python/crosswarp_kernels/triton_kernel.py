"""Compiles a Triton kernel to PTX and a cubin, with the types and hints that Triton's launcher would give it."""

from __future__ import annotations

import gc
import traceback
import weakref
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import triton
import triton.language as tl
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend, get_ptxas
from triton.compiler import ASTSource, CompilationError
from triton.compiler.code_generator import CodeGenerator
from triton.runtime.jit import JITFunction
from triton.tools.tensor_descriptor import TensorDescriptor

from .arguments import ReadOnlyWritten, guarding_inputs, refuse_unknown_constant
from .protocol import DType, Entry, Parameter, Passed, Refusal, Request, Word, keep_cubin
from .source import Source
from .triton_choices import choose
from .triton_descriptors import ALIGNMENT, AssertingDescriptors, descriptor_needs
from .triton_layout import descriptor_type, laid_out
from .triton_probe import probe
from .triton_trace import Trace
from .triton_types import DTYPES, as_constexpr, type_of

_Path = tuple[int, ...]  # A parameter's position, and then a position in each tuple around the value.

_WARP = 32

# Triton compiles a helper once for each list of mangled types. Its own spelling leaves out `const`, so a helper
# that was first called with an input would return a read-only pointer for an output too.
tl.pointer_type.mangle = lambda pointer: ("PK" if pointer.const else "P") + pointer.element_ty.mangle()

_make_cubin = CUDABackend.make_cubin


def _make_cubin_without_lines(*arguments: Any) -> Any:
    """Only the PTX needs them, and in a cubin they would name the source's folder."""
    with triton.knobs.compilation.scope():
        triton.knobs.compilation.disable_line_info = True
        return _make_cubin(*arguments)


CUDABackend.make_cubin = _make_cubin_without_lines


@dataclass
class _Call:
    """The arguments, as Triton takes them and as the build is told of them."""

    types: dict[str, Any] = field(default_factory=dict)
    constexprs: dict[_Path, object] = field(default_factory=dict)
    hints: dict[_Path, list[list[object]]] = field(default_factory=dict)
    parameters: list[Parameter] = field(default_factory=list)


def compile_triton(source: Source, request: Request, decorated: Any, folder: Path) -> list[Entry]:
    choices = choose(source, request, decorated)
    kernel, bound = choices.kernel, choices.bound
    call = _Call()
    for declared in kernel.params:
        name = declared.name
        if name in bound:
            call.types[name] = _add_passed(call, request, declared, bound[name])
        else:
            call.types[name] = _add_default(call, request, declared, (declared.num,), choices.values[name])

    def compile_for(capability: int, read_only: set[str], source_kind: type = ASTSource) -> Any:
        types = {name: "*k" + kind.lstrip("*k") if name in read_only else kind for name, kind in call.types.items()}
        target = GPUTarget("cuda", capability, _WARP)
        try:
            return triton.compile(
                source_kind(kernel, types, call.constexprs, call.hints), target, dict(choices.options)
            )
        except Exception as error:
            raise _explain(source, request, kernel, capability, error) from None

    def entry_for(capability: int) -> Entry:
        compiled = guarding_inputs(request, bound, lambda read_only: compile_for(capability, read_only))
        probe(request, bound, lambda kind: compile_for(capability, set(), kind))
        parameters = laid_out(request, call.parameters, compiled.metadata)
        trace = Trace(compiled.asm["ttir"], parameters, bound)
        if trace.address is not None:
            request.refuse(
                f"{request.function} makes a pointer of the constant {trace.address:#x}, but an address means nothing "
                "in another process: pass the tensor as an argument"
            )
        needs = descriptor_needs(trace)
        if not needs.are_all:
            compiled = compile_for(capability, set(), AssertingDescriptors)
            parameters = laid_out(request, call.parameters, compiled.metadata)
        major, minor = get_ptxas(capability).version.split(".")[:2]
        return Entry(
            compiler=f"Triton {triton.__version__}",
            ptx=compiled.asm["ptx"],
            parameters=[
                replace(each, alignment=ALIGNMENT) if each.name in needs.aligned else each for each in parameters
            ],
            shared_bytes=compiled.metadata.shared,
            cubin_file=keep_cubin(folder, compiled.asm["cubin"]),
            cubin_toolkit=int(major) * 10 + int(minor),
            assumptions=[*choices.assumptions, *needs.assumptions],
        )

    with _naming_files(source), _waiting_first():
        return [entry_for(capability) for capability in request.capabilities]


def _naming_files(source: Source) -> AbstractContextManager[object]:
    """An assertion holds its file's name as data, which would tie the package to the folder that it was built in."""
    create_assert = ir.builder.create_assert

    def asserting(builder: Any, *arguments: Any) -> Any:
        owners: Any = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(None))
        writer, place = next(owner for owner in owners if isinstance(owner, CodeGenerator)), builder.get_loc()
        builder.set_loc(source.shipped_name(writer.file_name), writer.begin_line + writer.cur_node.lineno, 0)
        create_assert(builder, *arguments)
        builder.set_loc(place)

    return patch.object(ir.builder, "create_assert", asserting)


def _waiting_first() -> AbstractContextManager[object]:
    """Begins a kernel for sm_90 or later with the wait that lets it start early: see passes/early_start.h.

    The build adds that to other languages' PTX, but Triton assembles its own.
    """
    visit = CodeGenerator.visit_compound_statement
    begun: weakref.WeakSet[Any] = weakref.WeakSet()

    def waiting(writer: Any, statements: Any) -> None:
        builder = writer.builder
        if writer.is_kernel and writer not in begun and int(builder.options.arch.removeprefix("sm")) >= 90:
            begun.add(writer)
            builder.create_inline_asm("griddepcontrol.wait; // $0", "=r", [], [builder.get_int32_ty()], False, 1)
        visit(writer, statements)

    return patch.object(CodeGenerator, "visit_compound_statement", waiting)


def _add_constexpr(call: _Call, request: Request, declared: Any, path: _Path, value: object, has_default: bool) -> str:
    call.constexprs[path] = as_constexpr(request, value)
    call.parameters.append(Parameter("compile_time", declared.name, "tl.constexpr", has_default=has_default))
    return "constexpr"


def _add_default(call: _Call, request: Request, declared: Any, path: _Path, value: Any) -> Any:
    """Gives the type that Triton's launcher would. A number is a run-time value, which each launch passes."""
    if declared.is_constexpr:
        return _add_constexpr(call, request, declared, path, value, has_default=True)
    if isinstance(value, tuple):
        kinds = [_add_default(call, request, declared, (*path, i), item) for i, item in enumerate(value)]
        return type(value)(*kinds) if hasattr(value, "_fields") else tuple(kinds)
    if hasattr(value, "data_ptr") or isinstance(value, TensorDescriptor):
        request.refuse(
            f"the default of parameter {declared.name} of {request.function} is a tensor, whose address means nothing "
            "in another process: pass it in `entry`"
        )
    if not isinstance(value, (int, float)) or (_is_specialised(declared, value) and not declared.annotation_type):
        return _add_constexpr(call, request, declared, path, value, has_default=True)
    kind = str(declared.annotation_type) or _number_type(value)
    dtype = DTYPES.get(kind)
    if dtype is None:
        request.refuse(f"parameter {declared.name} of {request.function} is {kind}, but it would get {value}: pass it")
    if dtype == "u64" and value >= 2**63:  # The build's integers are signed, and these are the same bits.
        dtype, value = "i64", value - 2**64
    default = value.hex() if isinstance(value, float) else int(value)
    words = [Word("value", dtype)]
    call.parameters.append(Parameter("scalar", declared.name, kind, dtype, words, has_default=True, default=default))
    if type(value) is int and value % 16 == 0 and _takes_hints(declared, kind):
        call.hints[path] = [["tt.divisibility", 16]]
    return kind


def _add_passed(call: _Call, request: Request, declared: Any, passed: Passed) -> str:
    """Gives the parameter's type, as Triton spells it."""
    name = declared.name
    if _is_compile_time(request, declared, passed):
        value = None if passed.kind == "null" else passed.constant
        return _add_constexpr(call, request, declared, (declared.num,), value, has_default=False)
    if passed.kind == "struct":
        request.refuse(f"`{passed.text}` is a struct, which a Triton kernel cannot be passed", passed.where)
    if passed.kind == "tensor_map":
        kind = descriptor_type(request, passed, type_of(request, passed.dtype, passed.where))
        call.parameters.append(Parameter("tensor_map", name, kind, passed.dtype, box=passed.box))
        return kind
    kind = _run_time_type(request, declared, passed)
    dtype = DTYPES.get(kind.lstrip("*k"))
    if dtype is None:
        request.refuse(f"parameter {name} of {request.function} is {kind}, which a contract cannot pass", passed.where)
    if kind.startswith("*"):
        call.parameters.append(
            Parameter("tensor", name, kind, dtype, [Word("address")], writable=not declared.is_const)
        )
    else:
        call.parameters.append(Parameter("scalar", name, kind, dtype, [Word("value", dtype)]))
    if (divisor := _divisor_of(passed)) > 1 and _takes_hints(declared, kind):
        call.hints[(declared.num,)] = [["tt.divisibility", divisor]]
    return kind


def _takes_hints(declared: Any, kind: str) -> bool:
    return not (declared.do_not_specialize or declared.do_not_specialize_on_alignment or kind.startswith(("fp", "bf")))


def _is_specialised(declared: Any, value: object) -> bool:
    """Whether Triton's launcher would make it a constant, as it does a 1. A known stride of 1 lets it vectorise."""
    return type(value) is int and value == 1 and not declared.do_not_specialize


def _is_compile_time(request: Request, declared: Any, passed: Passed) -> bool:
    if declared.is_constexpr and passed.kind not in ("constant", "null"):
        refuse_unknown_constant(request, declared.name, passed, "tl.constexpr")
    if declared.is_constexpr or passed.kind == "null":
        return True
    if passed.kind != "constant" or declared.annotation_type:
        return False
    return _is_specialised(declared, passed.constant) or isinstance(passed.constant, (str, DType))


def _run_time_type(request: Request, declared: Any, passed: Passed) -> str:
    if annotated := str(declared.annotation_type):
        is_address = passed.kind in ("tensor", "scratch")
        if annotated.startswith("*") != is_address:
            found = "tensor" if is_address else "scalar"
            request.refuse(
                f"`{passed.text}` is a {found}, but parameter {declared.name} of {request.function} is {annotated}",
                passed.where,
            )
        return annotated
    if passed.kind == "tensor":
        return ("*k" if declared.is_const else "*") + type_of(request, passed.dtype, passed.where)
    if passed.kind == "scratch":
        return "*u8"
    if passed.kind == "scalar":
        return type_of(request, passed.dtype, passed.where)
    if passed.kind == "integer":
        return "i32"
    return "fp32" if passed.kind == "real" else _number_type(passed.constant)


def _number_type(value: object) -> str:
    if isinstance(value, bool):
        return "u1"
    if isinstance(value, int):
        return "i32" if -(2**31) <= value < 2**31 else "i64" if value < 2**63 else "u64"
    return "fp32"


def _divisor_of(passed: Passed) -> int:
    if passed.kind == "constant" and type(passed.constant) is int and passed.constant % 16 == 0:
        return 16
    return passed.divisor


def _place_of(function: Any) -> tuple[str, int]:
    """Of its `def`, where the text that Triton compiles begins."""
    decorator_lines = len(function.raw_src) - len(function.src.splitlines())
    return function.fn.__code__.co_filename, function.starting_line_number + decorator_lines


def _explain(source: Source, request: Request, kernel: Any, capability: int, error: BaseException) -> Refusal:
    """Triton chains one error for each call, and each holds its function's text but not its file."""
    functions = {f.src: f for f in gc.get_objects() if type(f) is JITFunction} | {kernel.src: kernel}
    file, line = _place_of(kernel)
    message = f"Triton failed for sm_{capability}: {error}"
    cause: BaseException | None = error
    while isinstance(cause, CompilationError):
        if cause.src in functions and hasattr(cause.node, "lineno"):
            its_file, first_line = _place_of(functions[cause.src])
            if source.is_users(its_file):
                file, line = its_file, first_line + cause.node.lineno - 1
        message = cause.error_message or str(cause.__cause__ or type(cause).__name__)
        cause = cause.__cause__
    if "store to a constant pointer" in message:
        return ReadOnlyWritten(*source.error_at(file, line, "it is written here").args)
    return source.error_at(file, line, f"{request.kernel}: {message}")
