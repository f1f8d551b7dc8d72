"""A module's text for a live kernel function, whose own file may not exist and must not be run again."""

from __future__ import annotations
import __future__

import ast
import dis
import inspect
import io
import pickle
import re
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from crosswarp._errors import BuildError
from crosswarp._triton_wrappers import TritonWrappers

_TRITON_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "noinline", "debug")
_NUMBA_OPTIONS = ("device", "fastmath", "inline", "forceinline", "debug", "opt", "max_registers", "launch_bounds")


def _is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def taken_apart(value: Any) -> tuple[FunctionType, str, str, dict[str, Any]] | None:
    """The plain function, and the module, name and options of the decorator that it had, if any."""
    while any(_is_a(value, "triton.runtime.autotuner", name) for name in ("Autotuner", "Heuristics")):
        value = value.fn
    if _is_a(value, "triton.runtime.jit", "JITFunction"):
        module = "triton.experimental.gluon" if value.is_gluon() else "triton"
        return value.fn, module, "jit", {name: getattr(value, name) for name in _TRITON_OPTIONS}
    if _is_a(value, "triton.runtime.jit", "ConstexprFunction"):
        return value.fn, "triton", "constexpr_function", {}
    if _is_a(value, "numba.cuda.dispatcher", "CUDADispatcher"):
        options = {name: given for name, given in value.targetoptions.items() if name in _NUMBA_OPTIONS}
        if value.targetoptions.get("extensions"):  # The compiler refuses any, and need not see them.
            options["extensions"] = [repr(type(each)) for each in value.targetoptions["extensions"]]
        if options.get("device") and not value._can_compile:
            options["func_or_sig"] = list(value.nopython_signatures)
        return value.py_func, "numba.cuda", "jit", options
    if _is_a(value, "numba.core.registry", "CPUDispatcher"):
        return value.py_func, "numba", "njit", {"fastmath": value.targetoptions.get("fastmath", False)}
    if _is_a(value, "cuda.tile", "kernel"):
        return value._pyfunc, "cuda.tile", "kernel", vars(value._compiler_options)
    if isinstance(value, FunctionType) and getattr(value, "_cutile_function_wrapper", False):
        return vars(value)["__wrapped__"], "cuda.tile", "function", {}
    return (value, "", "", {}) if isinstance(value, FunctionType) else None


class FunctionSource:
    """Each function's own lines, after whatever they refer to."""

    def __init__(self, kernel: object, entry: str | None) -> None:
        """`entry` is a second name for the kernel, unless that name is taken."""
        parts = taken_apart(kernel)
        assert parts is not None
        function = parts[0]
        self._globals = function.__globals__
        self._bound: dict[str, object] = {}
        self._places: dict[int, str] = {}
        postponed = function.__code__.co_flags & __future__.annotations.compiler_flag
        self._lines = [
            "from __future__ import annotations" if postponed else "",
            "import importlib as _cw_importlib, pickle as _cw_pickle, sys as _cw_sys",
            f"_cw_sys.path += [entry for entry in {list(map(str, sys.path))!a} if entry not in _cw_sys.path]",
        ]
        self._bind(function.__name__, kernel, function)
        wrappers = TritonWrappers(lambda value: _referred_to(value, function), _globals_used)
        self._lines += wrappers.lines(function.__name__, kernel)
        if entry is not None and entry not in self._bound:
            self._lines.append(f"globals()[{entry!r}] = {function.__name__}")
        self.text = "\n".join(self._lines) + "\n"

    def with_own_places(self, message: str, shown: str) -> str:
        return re.sub(rf"{re.escape(shown)}:(\d+)", lambda place: self._places.get(int(place[1]), shown), message)

    def _bind(self, name: str, value: object, user: FunctionType) -> None:
        if name in self._bound:
            if self._bound[name] is not value:
                raise BuildError(f"{_place(user)}: {name} means one thing here, and another to a function beside it")
            return
        self._bound[name] = value
        parts = taken_apart(value)
        if isinstance(value, ModuleType):
            if not _is_importable(value.__name__):
                raise BuildError(f"{_place(user)}: the compiler cannot import {name}; use `from {name} import ...`")
            self._lines.append(f"{name} = {_imported(value.__name__)}")
        elif _is_a(value, "numba.cuda.compiler", "ExternFunction"):
            self._lines.append(
                f"{name} = {_imported('numba.cuda')}.declare_device(**{_copied(_declared(value), name, user)})"
            )
        elif parts is None:
            self._lines.append(f"{name} = {_copied(value, name, user)}")
        elif parts[0].__globals__ is not self._globals and _is_exported(parts[0], value):
            self._lines.append(f"{name} = {_imported(parts[0].__module__)}.{parts[0].__name__}")
        else:
            self._define(name, *parts)

    def _define(self, name: str, function: FunctionType, module: str, decorator: str, options: dict[str, Any]) -> None:
        lines, first, definition = _source_of(function)
        values = _values_used(function, definition)
        for used, value in values.items():
            self._bind(used, value, function)
        self._lines += map(_imported, _submodules_used(definition, values))
        own = definition.name
        self._lines += ["_cw_before = dict(globals())", "if True:" if lines[0][0].isspace() else ""]
        for number, line in enumerate(lines, first):
            self._lines.append(line.rstrip("\r\n"))
            self._places[len(self._lines)] = f"{function.__code__.co_filename}:{number}"
        wrapper = f"{_imported(module)}.{decorator}" if module else ""
        wrapper += f"(**{_copied(options, name, function)})" if options else ""
        self._lines.append(f"{name} = {wrapper}({own})")
        if own != name:
            self._lines.append(f"del {own}; globals().update(_cw_before)")


def _declared(function: Any) -> dict[str, object]:
    """The arguments of `cuda.declare_device`. Only the code that lowers a call knows the ABI."""
    context = sys.modules["numba.cuda.descriptor"].cuda_target.target_context
    lower = context._defns[function].find(function.sig.args)
    convention = inspect.signature(lower).parameters["fndesc"].default.call_conv
    is_c = _is_a(convention, "numba.cuda.core.callconv", "CUDACABICallConv")
    return {"name": function.name, "sig": function.sig, "abi": "c" if is_c else "numba"}


def _place(function: FunctionType) -> str:
    return f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}: {function.__name__}"


def _imported(module: str) -> str:
    return f"_cw_importlib.import_module({module!r})"


def _is_importable(name: str) -> bool:
    """Neither the main script nor a module that is still being imported, either of which may be the caller."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    return name != "__main__" and spec is not None and not getattr(spec, "_initializing", False)


def _is_exported(function: FunctionType, value: object) -> bool:
    module = function.__module__
    return _is_importable(module) and getattr(sys.modules[module], function.__name__, None) is value


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, (type, FunctionType)) and value.__module__ == "__main__":
            raise pickle.PicklingError(f"{value.__name__} must be defined in a module that can be imported")
        if _is_a(value, "cuda.tile._by_target", "_UnspecifiedType"):  # cuTile knows it by its identity.
            return "UNSPECIFIED"
        return NotImplemented


def _copied(value: object, name: str, user: FunctionType) -> str:
    file = io.BytesIO()
    try:
        _Pickler(file).dump(value)
    except Exception as error:
        raise BuildError(f"{_place(user)}: {name} cannot be copied to the compiler: {error}") from None
    return f"_cw_pickle.loads({file.getvalue()!r})"


def _referred_to(value: object, user: FunctionType) -> str:
    if isinstance(value, ModuleType) and _is_importable(value.__name__):
        return _imported(value.__name__)
    return _copied(value, f"a {type(value).__name__} in its decorators", user)


def _source_of(function: FunctionType) -> tuple[list[str], int, ast.FunctionDef]:
    """Its lines without decorators, the number of the first, and its tree."""
    try:
        lines, first = inspect.getsourcelines(function.__code__)
        indented = lines[0][0].isspace()
        tree: Any = ast.parse(("if True:\n" if indented else "\n") + "".join(lines)).body[0]
        definition = tree.body[0] if indented else tree
    except (OSError, SyntaxError):
        definition = None
    if not isinstance(definition, ast.FunctionDef) or definition.name != function.__code__.co_name:
        raise BuildError(f"{_place(function)}: Python has no `def` for it to show; pass the source text instead")
    skipped = definition.lineno - 2
    return lines[skipped:], first + skipped, definition


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (instruction.argval for instruction in dis.get_instructions(code) if instruction.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _globals_used(function: FunctionType) -> dict[str, object]:
    return {
        name: function.__globals__[name] for name in _global_names(function.__code__) if name in function.__globals__
    }


def _values_used(function: FunctionType, definition: ast.FunctionDef) -> dict[str, object]:
    # Annotations and defaults are no part of the code.
    headings = [definition.args, definition.returns]
    headings += [node.annotation for node in ast.walk(definition) if isinstance(node, ast.AnnAssign)]
    names = [node.id for part in headings if part for node in ast.walk(part) if isinstance(node, ast.Name)]
    names += _global_names(function.__code__)
    values = {name: function.__globals__[name] for name in names if name in function.__globals__}
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return values | {name: cell.cell_contents for name, cell in cells}


def _submodules_used(definition: ast.FunctionDef, values: dict[str, object]) -> Iterator[str]:
    """Such as numba.cuda, which importing numba does not provide."""
    for node in ast.walk(definition):
        if isinstance(node, ast.Attribute):
            root, _, rest = ast.unparse(node).partition(".")
            module = values.get(root)
            if isinstance(module, ModuleType) and _is_importable(name := f"{module.__name__}.{rest}"):
                yield name
