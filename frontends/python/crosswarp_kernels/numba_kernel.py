"""Compiles a Numba kernel to PTX, and describes how Numba passes its arrays and scalars."""

from __future__ import annotations

import linecache
import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from numba import cuda
from numba.cuda import types
from numba.cuda.core.ir import Loc
from numba.cuda.core.sigutils import normalize_signature

from .arguments import ReadOnlyWritten, absences, bind, guarding_inputs, none_test_refusal
from .numba_exceptions import REPORTER_PTX
from .numba_host import choose_capability, declared_signatures
from .numba_libraries import libraries_for
from .numba_optional import TESTED, MaybeAbsent, watching_none_tests
from .protocol import COMMON_DTYPES, Entry, Parameter, Passed, Refusal, Request, SameCode, Word
from .source import Source

_TYPES = {
    **{ours: getattr(types, theirs) for ours, theirs in COMMON_DTYPES.items()},
    "bool": types.boolean,
    "c64": types.complex64,
    "c128": types.complex128,
}
DTYPES = {theirs: ours for ours, theirs in _TYPES.items()}
_CONSTANT_TYPES = {bool: types.boolean, int: types.int64, float: types.float64}

_PLACE = re.compile(r'^File "(.+)", line (\d+):$', re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[\d+m")

# Compiles with one parameter's type changed.
_Compile = Callable[[str, Callable[[Any], Any]], str]


class _NoneTested(Refusal):
    """Holds the test, and its place."""


def compile_numba(source: Source, request: Request, kernel: Any) -> list[Entry]:
    if kernel.targetoptions.get("device"):
        request.refuse(f"{request.function} is a device function, not a kernel")
    if kernel.targetoptions.get("extensions"):
        request.refuse(
            f"{request.function} has `extensions`, which change its arguments on the host, but a package holds no host "
            "code: remove them, and let `entry` pass what they would give"
        )
    options = {key: kernel.targetoptions.get(key) for key in ("fastmath", "launch_bounds")}
    options |= request.options_of("Numba", ("fastmath",))
    bound = bind(request, kernel.py_func)
    argument_types = _argument_types(request, kernel, bound)
    parameters = [_describe(request, name, kind, bound[name]) for name, kind in argument_types.items()]

    def compile_for(capability: int, changed: dict[str, Any]) -> str:
        signature = tuple((argument_types | changed).values())
        cc = choose_capability(capability)
        try:
            return str(cuda.compile_ptx(kernel.py_func, signature, cc=cc, debug=False, lineinfo=True, **options)[0])
        except Exception as error:
            raise _explain(source, request, kernel, error) from None

    def entry_for(capability: int) -> Entry:
        def compile_with(read_only: set[str]) -> str:
            return compile_for(capability, {name: argument_types[name].copy(readonly=True) for name in read_only})

        ptx = guarding_inputs(request, bound, compile_with)
        return Entry(
            f"numba-cuda {version('numba-cuda')}",
            ptx,
            parameters,
            assumptions=absences(request, argument_types, bound),
            # Numba's own name for it has a counter, and so differs between targets.
            name=kernel.__name__ if re.fullmatch(r"[A-Za-z]\w*", kernel.__name__, re.ASCII) else "",
            # Numba would give this to its assembler. Launch bounds take precedence.
            max_registers=0 if options["launch_bounds"] else int(kernel.targetoptions.get("max_registers") or 0),
            library=REPORTER_PTX,
            modules=libraries_for(ptx, choose_capability(capability)),
        )

    def compile_changed(name: str, change: Callable[[Any], Any]) -> str:
        return compile_for(request.capabilities[0], {name: change(argument_types[name])})

    entries = [entry_for(capability) for capability in request.capabilities]
    entries[0].same_code = list(_none_tests(request, bound, compile_changed))
    return entries


def _none_tests(request: Request, bound: dict[str, Passed], compile_with: _Compile) -> Iterator[SameCode]:
    for name, passed in bound.items():
        if not passed.optional:
            continue
        try:
            with watching_none_tests():
                ptx = compile_with(name, MaybeAbsent)
        except _NoneTested as test:
            raise none_test_refusal(request, passed, test.args[0], test.args[1]) from None
        # `isinstance` and overloads can also detect None.
        # Code that uses the array compiles with None in its place only if it makes such a test.
        try:
            without = compile_with(name, lambda _: types.none)
        except Refusal:
            continue
        tested = f"whether parameter {name} of {request.function} is None"
        yield SameCode(ptx, without, str(none_test_refusal(request, passed, tested)))


def _argument_types(request: Request, kernel: Any, bound: dict[str, Passed]) -> dict[str, Any]:
    """From the call, unless the decorator lists signatures: then the nearest of those, for the build to check."""
    code = kernel.py_func.__code__
    called = {name: _type_of(request, bound[name]) for name in code.co_varnames[: code.co_argcount]}
    declared = [normalize_signature(signature)[0] for signature in declared_signatures.get(kernel, [])]
    if not declared:
        return called

    def agreements(signature: Any) -> int:
        return sum(getattr(a, "dtype", a) == getattr(b, "dtype", b) for a, b in zip(signature, called.values()))

    return dict(zip(called, max(declared, key=agreements)))


def _type_of(request: Request, passed: Passed) -> Any:
    if passed.kind == "integer":
        return types.int64
    if passed.kind == "real":
        return types.float64
    if passed.kind == "null":
        return types.none
    if passed.kind == "constant" and type(passed.constant) in _CONSTANT_TYPES:
        return _CONSTANT_TYPES[type(passed.constant)]
    if passed.kind not in ("tensor", "scalar"):
        request.refuse(f"`{passed.text}` is not a number or a tensor, which is all that Numba takes", passed.where)
    if passed.dtype not in _TYPES:
        request.refuse(f"{passed.text} is {passed.dtype}, which Numba has no type for", passed.where)
    if passed.batch:
        request.refuse(f"{passed.text} has `...`, but a Numba array has a fixed rank", passed.where)
    if passed.kind == "scalar":
        return _TYPES[passed.dtype]
    return types.Array(_TYPES[passed.dtype], passed.rank, "C" if passed.contiguous else "A")


def _describe(request: Request, name: str, kind: Any, passed: Passed) -> Parameter:
    if passed.kind == "null" and kind == types.none:
        # Numba decides `is None` by the type alone, but still reserves a pointer-sized parameter for the value.
        return Parameter("tensor", name, str(kind), None, [Word("address")], writable=False)
    is_array = isinstance(kind, types.Array)
    dtype = DTYPES.get(kind.dtype if is_array else kind)
    declaration = f"parameter {name} of {request.function} is {kind}"
    if dtype is None or (is_array and kind.layout == "F"):
        request.refuse(f"{declaration}, which a contract cannot pass", passed.where)
    if passed.kind == "null":
        request.refuse(f"`null` is passed, but {declaration}", passed.where)
    found = f"a tensor of rank {passed.rank}" if passed.kind == "tensor" else "a scalar"
    if found != (f"a tensor of rank {kind.ndim}" if is_array else "a scalar"):
        request.refuse(f"`{passed.text}` is {found}, but {declaration}", passed.where)
    if not is_array:
        return Parameter("scalar", name, str(kind), dtype, [Word("value", dtype)])
    # The first two are `meminfo` and `parent`, which point to the array's owners on the host.
    words = [Word("zero"), Word("zero"), Word("size", "i64"), Word("item_size", "i64"), Word("address")]
    words += [Word(role, "i64", axis) for role in ("shape", "stride_bytes") for axis in range(kind.ndim)]
    return Parameter("tensor", name, str(kind), dtype, words, writable=kind.mutable, contiguous=kind.layout == "C")


def _places(error: Exception, text: str) -> list[tuple[str, int]]:
    """An error's source locations, innermost first: from its text, or else from the pass that Numba was running."""
    places = [(file, int(line)) for file, line in _PLACE.findall(text)]
    steps: list[Any] = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    for step in reversed(steps):
        with suppress(AttributeError, KeyError):
            if isinstance(step.loc, Loc):
                places.append((step.loc.filename, step.loc.line))
    return [(str(Path(file).resolve()), line) for file, line in places]


def _explain(source: Source, request: Request, kernel: Any, error: Exception) -> Refusal:
    text = _COLOUR.sub("", str(error))
    places = _places(error, text)
    code = kernel.py_func.__code__
    file, line = next((place for place in places if source.is_users(place[0])), (code.co_filename, code.co_firstlineno))
    if "Cannot modify readonly array" in text:
        return ReadOnlyWritten(*source.error_at(file, line, "it is written here").args)
    if TESTED in text:
        line_text = linecache.getline(file, line)
        test = re.search(r"[\w.\[\]]+ +is( +not)? +None", line_text)
        described = f"`{test[0]}`" if test else "a test for None"
        return _NoneTested(f"{described} in {request.function}", source.error_at(file, line, "it is tested here"))
    reason = re.split(r'^(?:File "|During: )', text, maxsplit=1, flags=re.MULTILINE)[0]
    lines = [each for each in reason.splitlines() if each.strip() and not each.startswith("Failed in ")]
    return source.error_at(file, line, f"{request.kernel}: " + "\n".join(lines))
