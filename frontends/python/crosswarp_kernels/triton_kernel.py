"""Compiles a Triton or Gluon kernel to PTX, which the build assembles as Triton would."""

from __future__ import annotations

import gc
import os
import subprocess
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import triton
import triton.language as tl
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend, get_ptxas
from triton.compiler import CompilationError
from triton.compiler.code_generator import CodeGenerator
from triton.runtime.jit import JITFunction

from .arguments import ReadOnlyWritten, guarding_inputs
from .protocol import Assumption, Entry, Parameter, Refusal, Request, Word, operand
from .source import Source
from .triton_call import describe_call
from .triton_choices import choose
from .triton_configs import as_constant
from .triton_descriptors import ALIGNMENT, asserting_descriptors, descriptor_needs
from .triton_front_end import WARP, Around, front_end, source_of
from .triton_layout import laid_out
from .triton_old_gpus import limiting_products
from .triton_probe import probe
from .triton_trace import Trace

# Triton compiles a helper once for each list of mangled types. Its own spelling leaves out `const`, so a helper
# that was first called with an input would return a read-only pointer for an output too.
tl.pointer_type.mangle = lambda pointer: ("PK" if pointer.const else "P") + pointer.element_ty.mangle()

# Triton's wheel brings a second ptxas for Blackwell. Other builds of it have only the toolkit's.
try:
    get_ptxas(100)
except RuntimeError:
    with suppress(RuntimeError):
        os.environ["TRITON_PTXAS_BLACKWELL_PATH"] = get_ptxas(80).path

_make_cubin = CUDABackend.make_cubin


def _note_assembler(backend: Any, ptx: str, metadata: dict[str, Any], *rest: Any) -> Any:
    """Keeps the command that Triton would run, without the parts that the build gives."""

    def run(command: list[str], **_options: object) -> None:
        *words, _, _, output = command
        Path(output).touch()
        dropped = ("--gpu-name", "-suppress-debug-info", "-g")
        metadata["assembler"] = [word for word in words if word.partition("=")[0] not in dropped]

    with patch.object(subprocess, "run", run):
        return _make_cubin(backend, ptx, metadata, *rest)


CUDABackend.make_cubin = _note_assembler


def compile_triton(source: Source, request: Request, decorated: Any, module: ModuleType) -> list[Entry]:
    with _naming_files(source):
        return [_Compilation(source, request, decorated, module, it).entry() for it in request.capabilities]


class _Compilation:
    def __init__(self, source: Source, request: Request, decorated: Any, module: ModuleType, capability: int) -> None:
        self._source, self._request, self._capability = source, request, capability
        self._choices = choose(source, request, decorated)
        self._call = describe_call(request, module, self._choices)

    def entry(self) -> Entry:
        request, bound, late = self._request, self._choices.bound, self._call.late
        if self._call.late_names:
            self._run(self._front_end, set(), is_final=False)
        compiled = guarding_inputs(request, bound, lambda read_only: self._run(self._compile, read_only))
        probe(request, bound, lambda around: self._run(self._front_end, set(), around))
        trace = Trace(compiled.asm.get("ttir") or compiled.asm["ttgir"], self._parameters(compiled), bound)
        if trace.address is not None:
            request.refuse(
                f"{request.function} makes a pointer of the constant {trace.address:#x}, but an address means nothing "
                "in another process: pass the tensor as an argument"
            )
        needs = descriptor_needs(trace)
        if not needs.are_all:
            compiled = self._run(self._compile, set(), asserting_descriptors)
        asserted = [Assumption(str(it), "`tl.static_assert` asks for it") for it in late.conditions]
        return Entry(
            compiler=f"Triton {triton.__version__}",
            ptx=compiled.asm["ptx"],
            parameters=[_aligned(each, needs.aligned) for each in self._parameters(compiled)],
            shared_bytes=compiled.metadata.shared,
            assembler=compiled.metadata.assembler[0],
            assembler_options=compiled.metadata.assembler[1:],
            may_widen=True,
            assumptions=[*self._choices.assumptions, *needs.assumptions, *asserted],
        )

    def _parameters(self, compiled: Any) -> list[Parameter]:
        hidden = []
        for expr, dtype in self._call.late.slots:
            named: Any = as_constant(dtype)
            hidden.append(Parameter("hidden", "", dtype.name, words=[Word("value", named.name)], computed=str(expr)))
        return laid_out(self._request, [*self._call.parameters, *hidden], compiled.metadata)

    def _compile(self, source: Any) -> Any:
        return triton.compile(source, GPUTarget("cuda", self._capability, WARP), dict(self._choices.options))

    def _front_end(self, source: Any) -> Any:
        return front_end(source, self._capability, self._choices.options)

    def _run(
        self, stage: Callable[[Any], Any], read_only: set[str], around: Around = nullcontext, *, is_final: bool = True
    ) -> Any:
        call, kernel = self._call, self._choices.kernel

        @contextmanager
        def around_all(source: Any) -> Iterator[None]:
            with around(source), call.late.compiling(is_final=is_final) if call.late_names else nullcontext():
                yield

        types = {name: "*k" + kind.lstrip("*k") if name in read_only else kind for name, kind in call.types.items()}
        mark = f"{around.__name__}{[(str(it), call.late.divisor_of(it)) for it, _ in call.late.slots]}"
        try:
            with limiting_products(self._request, self._capability, self._choices.options):
                return stage(source_of(kernel, types, call.constexprs, call.hints, around_all, mark))
        except Exception as error:
            place = _explain(self._source, self._request, kernel, self._capability, error)
        if is_final or not call.late_names:
            raise place
        culprits = set(map(str, call.late.culprits))
        blamed = {name: it for name, it in call.late_names.items() if operand(it.text) in culprits} or call.late_names
        first = next(iter(blamed.values()))
        passed = " and ".join(f"`{it.text}`" for it in blamed.values())
        raise self._request.refusal(
            f"{passed} {'is' if len(blamed) == 1 else 'are'} known only at launch, but {self._request.function} uses "
            f"its tl.constexpr {' or '.join(blamed)} as more than a number: give it a value in `constants`\n{place}",
            first.where,
        )


def _aligned(parameter: Parameter, names: set[str]) -> Parameter:
    members = [_aligned(member, names) for member in parameter.members]
    return replace(parameter, alignment=ALIGNMENT if parameter.name in names else parameter.alignment, members=members)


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


def _place_of(function: Any) -> tuple[str, int]:
    """Of its `def`, where the text that Triton compiles begins."""
    decorator_lines = len(function.raw_src) - len(function.src.splitlines())
    return function.fn.__code__.co_filename, function.starting_line_number + decorator_lines


def _explain(source: Source, request: Request, kernel: Any, capability: int, error: BaseException) -> Refusal:
    """Triton chains one error for each call, and each holds its function's text but not its file."""
    functions = {f.src: f for f in gc.get_objects() if issubclass(type(f), JITFunction)} | {kernel.src: kernel}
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
