"""Runs Triton's front end alone, which takes milliseconds, for a Triton or a Gluon kernel."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend

WARP = 32
Around = Callable[[Any], AbstractContextManager[object]]


def source_of(
    kernel: Any, types: Any, constexprs: Any, hints: Any, around: Around = nullcontext, mark: str = ""
) -> Any:
    """Its IR is made inside `around(source)`. `mark` keeps it apart from the plain one in Triton's cache."""
    base: Any = ASTSource
    if kernel.is_gluon():
        from triton.experimental.gluon._runtime import GluonASTSource

        base = GluonASTSource

    class Source(base):  # type: ignore[misc]
        def hash(self) -> str:
            return f"{super().hash()}{mark}"

        def make_ir(self, *arguments: Any) -> Any:
            with around(self):
                return super().make_ir(*arguments)

    return Source(kernel, types, constexprs, hints)


def front_end(source: Any, capability: int, options: dict[str, Any]) -> Any:
    """Gives the module of IR."""
    target = GPUTarget("cuda", capability, WARP)
    backend = make_backend(target)
    parsed = backend.parse_options(dict(options))
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    return source.make_ir(target, parsed, backend.get_codegen_implementation(parsed), backend.get_module_map(), context)
