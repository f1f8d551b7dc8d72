"""Lets numba-cuda import a user's module, and compile its device functions, on a machine with no GPU."""

from __future__ import annotations

import sys
import traceback
from dataclasses import dataclass
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from .source import Source

# The signatures in each kernel's decorator, which Numba would compile and load on the spot.
declared_signatures: dict[Any, list[Any]] = {}


@dataclass
class Declaration:
    """One call of `cuda.declare_device`."""

    name: str
    result: Any
    parameters: list[Any]
    abi: str
    stack: traceback.StackSummary


declared_functions: list[Declaration] = []

_device = SimpleNamespace(compute_capability=None)


def prepare_on_import(source: Source, capability: int) -> None:
    """Numba is slow to import, so this waits until the source, or a module that the source imports, asks for it."""

    def find_numba(name: str, *_: object) -> Any:
        if name != "numba" or find_spec("numba_cuda") is None:
            return None
        sys.meta_path.remove(finder)
        spec: Any = find_spec(name)
        if spec is not None:
            run = spec.loader.exec_module

            def run_and_prepare(module: object) -> None:
                run(module)
                _prepare(source, capability)

            spec.loader.exec_module = run_and_prepare
        return spec

    finder = SimpleNamespace(find_spec=find_numba)
    if "numba" not in sys.modules:
        sys.meta_path.insert(0, finder)
    elif find_spec("numba_cuda") is not None:
        _prepare(source, capability)


def _prepare(source: Source, capability: int) -> None:
    import numpy

    # numba-cuda 0.30 registers an overload for this name, which NumPy 2.5 removed.
    vars(numpy).setdefault("row_stack", lambda tup: numpy.vstack(tup))

    from numba.cuda import dispatcher

    from .numba_exceptions import report_exceptions

    choose_capability(capability)
    dispatcher.get_current_device = lambda: _device
    _link_in_order()
    kind = dispatcher.CUDADispatcher
    kind.compile = lambda kernel, signature: declared_signatures.setdefault(kernel, []).append(signature)
    disable_compile = kind.disable_compile
    kind.disable_compile = lambda kernel, *flag: kernel in declared_signatures or disable_compile(kernel, *flag)
    _keep_lines(kind)
    _guard_atomics()
    _note_declarations()
    _refuse_device_arrays()
    report_exceptions(source)


class _InOrder(dict[Any, None]):
    def add(self, item: Any) -> None:
        self[item] = None


def _link_in_order() -> None:
    """Numba keeps the functions that one calls in a set, so their order in the PTX would follow their addresses."""
    from numba.cuda.codegen import CUDACodeLibrary

    start = CUDACodeLibrary.__init__

    def in_order(library: Any, *arguments: Any, **keywords: Any) -> None:
        start(library, *arguments, **keywords)
        library._linking_libraries = _InOrder()

    CUDACodeLibrary.__init__ = in_order


def _keep_lines(dispatcher: Any) -> None:
    """A device function does not take `lineinfo` from the kernel that calls it."""
    compile_device = dispatcher.compile_device

    def with_lines(function: Any, *arguments: Any, **keywords: Any) -> Any:
        function.targetoptions["lineinfo"] = not function.targetoptions.get("debug")
        return compile_device(function, *arguments, **keywords)

    dispatcher.compile_device = with_lines


def _note_declarations() -> None:
    from numba.cuda import compiler, decorators

    declare = decorators.declare_device_function

    def noting(name: str, result: Any, parameters: Any, link: Any, use_cooperative: bool, abi: str) -> Any:
        declared_functions.append(Declaration(name, result, list(parameters), abi, traceback.extract_stack()))
        with patch.object(compiler, "CUDACABICallConv", _c_convention):
            return declare(name, result, parameters, link, use_cooperative, abi)

    decorators.declare_device_function = noting


def _c_convention(context: Any) -> Any:
    """Numba's own takes a pointer from a `void` function, and ptxas refuses that call."""
    from llvmlite import ir
    from numba.cuda import types
    from numba.cuda.core.callconv import CUDACABICallConv

    convention = CUDACABICallConv(context)
    returned, call = convention.get_return_type, convention.call_function

    def call_function(builder: Any, callee: Any, result: Any, *arguments: Any) -> tuple[Any, Any]:
        status, value = call(builder, callee, result, *arguments)
        return status, context.get_dummy_value() if result == types.void else value

    convention.get_return_type = lambda result: ir.VoidType() if result == types.void else returned(result)
    convention.call_function = call_function
    return convention


def _guard_atomics() -> None:
    """Numba refuses a store to a read-only array, but not an atomic operation on one."""
    from numba.cuda import cudadecl
    from numba.cuda.core.errors import NumbaTypeError

    def guarded(generic: Any) -> Any:
        def checked(template: Any, arguments: Any, keywords: Any) -> Any:
            if arguments and not getattr(arguments[0], "mutable", True):
                raise NumbaTypeError("Cannot modify readonly array")
            return generic(template, arguments, keywords)

        return checked

    for template in cudadecl.registry.functions:
        if template.__name__.startswith("Cuda_atomic"):
            template.generic = guarded(template.generic)


def _refuse_device_arrays() -> None:
    """Numba compiles in the address of one that a function captures, however it is reached."""
    from numba.cuda.core.errors import UnsupportedError
    from numba.cuda.target import CUDATargetContext

    constant = CUDATargetContext.get_constant_generic

    def checked(context: Any, builder: Any, kind: Any, value: object) -> Any:
        if not isinstance(value, type) and getattr(value, "__cuda_array_interface__", None) is not None:
            raise UnsupportedError(
                f"it captures a device array ({type(value).__name__}), whose address means nothing in another process: "
                "pass it as an argument, or capture a NumPy array, whose values are compiled in"
            )
        return constant(context, builder, kind, value)

    CUDATargetContext.get_constant_generic = checked


def choose_capability(capability: int) -> tuple[int, int]:
    _device.compute_capability = divmod(capability, 10)
    return divmod(capability, 10)
