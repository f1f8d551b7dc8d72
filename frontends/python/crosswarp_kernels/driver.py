"""The script's main function: imports the source, and compiles every request for every target.

It reads job.json from the work folder and writes result.json there. A failure becomes the result's `error`. Each
compiler is imported only if a kernel needs it.
"""

from __future__ import annotations

import json
import os
import sys
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from . import numba_host
from .protocol import Entry, ForeignFunction, Refusal, Request, read_request
from .source import Source, install_advice

_USUAL = 80


def main(folder: Path, path: Path) -> None:
    job = json.loads((folder / "job.json").read_bytes())
    source = Source(path, job["shown"], Path.cwd())
    requests = [read_request(fields) for fields in job["requests"]]
    _set_environment(folder)
    sys.argv = [str(path)]  # For a module that reads its command line.
    result: dict[str, object]
    try:
        numba_host.prepare_on_import(source, _capability_at_import(requests))
        module = source.load()
        result = _choices(module, requests, job["tuned"]) or {
            "entries": [list(map(asdict, _entries(source, module, request, folder))) for request in requests],
            "declarations": list(map(asdict, _declarations(source))),
        }
    except Refusal as refusal:
        result = {"error": str(refusal)}
    except (Exception, SystemExit) as error:
        result = {"error": str(source.explain(error))}
    (folder / "result.json").write_text(json.dumps(result, ensure_ascii=False), encoding="utf-8", errors="replace")


def _capability_at_import(requests: list[Request]) -> int:
    """What a module is told if it asks for the device's: the lowest target that was written."""
    return min((_USUAL if it.has_default_targets else it.capabilities[0] for it in requests), default=_USUAL)


def _set_environment(folder: Path) -> None:
    """The compilers read these when they are imported."""
    for interpreting in ("TRITON_INTERPRET", "NUMBA_ENABLE_CUDASIM"):
        os.environ.pop(interpreting, None)
    os.environ.update(
        TRITON_DISABLE_LINE_INFO="0",
        TRITON_CACHE_DIR=str(folder / "triton"),
        NUMBA_CACHE_DIR=str(folder / "numba"),
        CUDA_TILE_CACHE_DIR="off",
    )


def _declarations(source: Source) -> list[ForeignFunction]:
    if not numba_host.declared_functions:
        return []
    from .numba_declarations import describe_declaration

    return [describe_declaration(source, each) for each in numba_host.declared_functions]


def _unwrapped(candidate: object) -> object:
    """The kernel under @triton.autotune and @triton.heuristics."""
    wrappers = sys.modules.get("triton.runtime.autotuner")
    while wrappers is not None and isinstance(candidate, (wrappers.Autotuner, wrappers.Heuristics)):
        candidate = candidate.fn
    return candidate


def _is_a(candidate: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(candidate, getattr(sys.modules[module], name))


def _is_triton(candidate: object) -> bool:
    return _is_a(_unwrapped(candidate), "triton.runtime.jit", "JITFunction")


def _is_numba(candidate: object) -> bool:
    return _is_a(candidate, "numba.cuda.dispatcher", "CUDADispatcher")


def _is_cutile(candidate: object) -> bool:
    return _is_a(candidate, "cuda.tile", "kernel")


def _choices(module: ModuleType, requests: list[Request], asked: list[str]) -> dict[str, object]:
    """The configs of @triton.autotune, if they are asked for or some request has yet to choose among them."""
    kernels = {name: getattr(module, name, None) for name in asked or [request.function for request in requests]}
    tuned = {name: kernel for name, kernel in kernels.items() if _unwrapped(kernel) is not kernel}
    if not tuned:
        return {"configurations": {}, "open_requests": []} if asked else {}
    from .triton_configs import configurations_of, is_open

    left = [i for i, it in enumerate(requests) if it.function in tuned and is_open(it, tuned[it.function])]
    listed = {name: configurations_of(kernel) for name, kernel in tuned.items()}
    return {"configurations": listed, "open_requests": left} if left or asked else {}


def _entries(source: Source, module: ModuleType, request: Request, folder: Path) -> list[Entry]:
    def attempt(capabilities: list[int]) -> list[Entry]:
        try:
            return _compile(source, module, replace(request, capabilities=capabilities), folder)
        except Refusal as refusal:
            # Triton's tuner also passes over a config that does not compile.
            if not request.is_configured and not request.has_default_targets:
                raise
            return [Entry("", "", [], obstacle=str(refusal)) for _ in capabilities]

    if request.has_default_targets:
        return [entry for capability in request.capabilities for entry in attempt([capability])]
    return attempt(request.capabilities)


def _compile(source: Source, module: ModuleType, request: Request, folder: Path) -> list[Entry]:
    kernel = getattr(module, request.function, None)
    if _is_triton(kernel):
        from .triton_kernel import compile_triton

        return compile_triton(source, request, kernel, module)
    if _is_numba(kernel):
        if find_spec("numba_cuda") is None:
            request.refuse(f"numba-cuda is needed to compile {request.function}. {install_advice('numba_cuda')}")
        from .numba_kernel import compile_numba

        return compile_numba(source, request, kernel)
    if _is_cutile(kernel):
        from .cutile_kernel import compile_cutile

        return compile_cutile(source, request, kernel, folder)
    tests = (_is_triton, _is_numba, _is_cutile)
    names = ", ".join(name for name, value in vars(module).items() if any(test(value) for test in tests))
    problem = f"{source.shown} has no function named {request.function}"
    if kernel is not None:
        problem = f"{request.function} of {source.shown} is not decorated with @triton.jit, @cuda.jit or @ct.kernel"
    request.refuse(f"{problem}; " + (f"its kernels are {names}" if names else "it has no kernels"))
