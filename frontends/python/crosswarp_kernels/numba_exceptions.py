"""Makes an exception fail the launch, as a panic does. Numba would only stop the thread, unless built for debugging.

Only the code at a raise changes, so arithmetic raises no more than it did.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from llvmlite import ir
from numba.cuda import cgutils
from numba.cuda.core.callconv import MinimalCallConv
from numba.cuda.lowering import Lower

from .source import Source

_REPORTER = "crosswarp_panic_raise"
REPORTER_PTX = Path(__file__).with_name("numba_exceptions.ptx").read_text()


def report_exceptions(source: Source) -> None:
    """Numba's own checks, such as for a step of 0, come this way too, but do not say where they are."""
    places: list[Any] = []
    lower = Lower.lower_inst
    return_exception, propagate = MinimalCallConv.return_user_exc, MinimalCallConv.return_status_propagate

    def noting_place(lowering: Any, instruction: Any) -> Any:
        places.append(instruction.loc)
        try:
            return lower(lowering, instruction)
        finally:
            places.pop()

    def report(convention: Any, builder: Any, text: str) -> None:
        file, line = (source.shipped_name(places[-1].filename), places[-1].line) if places else ("Numba", 1)
        strings = [convention.context.insert_string_const_addrspace(builder, each) for each in (file, text)]
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, cgutils.voidptr_t, cgutils.int32_t])
        reporter = cgutils.get_or_insert_function(builder.module, kind, _REPORTER)
        reporter.attributes.add("noreturn")
        builder.call(reporter, [*strings, cgutils.int32_t(max(line, 1))])

    def raising(convention: Any, builder: Any, exc: Any, exc_args: Any = None, *rest: Any, **keywords: Any) -> None:
        words = ", ".join("..." if isinstance(each, ir.Value) else str(each) for each in exc_args or ())
        report(convention, builder, getattr(exc, "__name__", "Exception") + (f": {words}" if words else ""))
        return_exception(convention, builder, exc)

    def propagating(convention: Any, builder: Any, status: Any) -> None:
        """A function that Numba compiled has trapped by now, but a linked one returns its status."""
        report(convention, builder, "the function that is called here returned an error status")
        propagate(convention, builder, status)

    Lower.lower_inst = noting_place
    MinimalCallConv.return_user_exc = MinimalCallConv.return_dynamic_user_exc = raising
    MinimalCallConv.return_status_propagate = propagating
