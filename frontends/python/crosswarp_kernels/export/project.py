"""The text of one export in a folder's crosswarp.toml, and the sources that it needs beside that."""

from __future__ import annotations

import ast
import contextlib
import json
import linecache
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import triton.language as tl

from ..algebra import text_of
from ..ownership import LIBRARIES
from ..protocol import Refusal
from ..triton_configs import layers_of
from .kernel_tables import KernelCall, Table
from .names import Names

_WIDTH = 120
_INSTALLED = """\
# The kernels are those of a module that is installed, wherever that is.
import importlib

installed = importlib.import_module("{}")


def __getattr__(name):
    return getattr(installed, name)
"""


def _toml(value: Any, indent: str = "") -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_toml(item, indent)}' for key, item in value.items())} }}"
    if not isinstance(value, list):
        return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else text_of(value)
    line = f"[{', '.join(map(_toml, value))}]"
    if len(line) <= _WIDTH - 20 and "\n" not in line:
        return line
    return "[\n" + "".join(f"{indent}  {_toml(item, indent + '  ')},\n" for item in value) + f"{indent}]"


def _table(header: str, keys: Table) -> str:
    return "\n".join([header, *(f"{key} = {_toml(value)}" for key, value in keys.items() if value)]) + "\n"


def _has_changed_globals(function: Any) -> bool:
    """Whether a constant that it reads has been set from outside its file, which a build would import afresh."""

    def gives(expression: ast.expr, namespace: dict[str, Any], value: Any) -> bool:
        with contextlib.suppress(Exception):
            return repr(eval(ast.unparse(expression), dict(namespace))) == repr(value)
        return False

    _ = function.cache_key  # It finds the globals.
    for (name, _), (value, namespace) in function.used_global_vals.items():
        if isinstance(value, tl.constexpr):
            nodes = ast.walk(ast.parse("".join(linecache.getlines(str(namespace.get("__file__"))))))
            assigned = [it for it in nodes if isinstance(it, (ast.Assign, ast.AnnAssign))]
            own = [
                it.value
                for it in assigned
                if it.value and name in map(ast.unparse, it.targets if isinstance(it, ast.Assign) else [it.target])
            ]
            if own and not any(gives(it, namespace, value) for it in own):
                return True
    return False


class Project:
    """`copy_of` gives the text of a module that has a live kernel, for one that no file can be trusted to give."""

    def __init__(self, folder: Path, name: str, copy_of: Callable[[Any], str]) -> None:
        self.files: dict[str, str] = {}
        self._folder, self._name, self._copy_of = folder, name, copy_of
        self._names = Names([name, f"{name}_backward"])
        self._kernels: dict[str, str] = {}  # Each one's name, by its contract.
        self._sources: dict[int, tuple[str, str]] = {}
        self._tables: list[str] = []

    def name_of(self, call: KernelCall, capabilities: list[int]) -> str:
        source, function = self._sources.get(id(call.kernel)) or self._sources.setdefault(
            id(call.kernel), self._locate(call.kernel)
        )
        # What a wrapper keeps from older GPUs may not compile for them.
        targets = ["sm_90"] if min(capabilities, default=0) == 90 else []
        shared = {"source": source, **call.shared, "entry": function + call.shared["entry"], "targets": targets}
        if (key := repr([shared, call.overloads])) not in self._kernels:
            name = self._kernels[key] = self._names.new(f"{self._name}__{function.strip('_')}")
            self._tables.append(_table(f"[common.{name}]", shared))
            self._tables += [
                _table("[[kernel]]", {"use": name, **it, "signature": name + it["signature"]}) for it in call.overloads
            ]
        return self._kernels[key]

    def _locate(self, kernel: Any) -> tuple[str, str]:
        """A source, and the kernel's name there."""
        function = layers_of(kernel)[1].fn
        module = sys.modules.get(function.__module__)
        spec, file = getattr(module, "__spec__", None), str(getattr(module, "__file__", ""))
        name = next((name for name, it in vars(module or object).items() if it is kernel and name.isascii()), None)
        # The build would run a script again, or a module that is calling export as it is imported.
        if (
            name is None
            or function.__module__ == "__main__"
            or not file.endswith(".py")
            or spec is None
            or getattr(spec, "_initializing", False)
            or _has_changed_globals(layers_of(kernel)[1])
        ):
            source = f"{self._names.new(f'{self._name}__{function.__name__}_copy')}.py"
            self.files[source] = self._copy_of(kernel)
            return source, function.__name__
        if not file.startswith(LIBRARIES):
            return os.path.relpath(Path(file).resolve(), self._folder.resolve()), name
        source = f"{self._name}__{function.__module__.replace('.', '_')}.py"
        self.files[source] = _INSTALLED.format(function.__module__)
        return source, name

    def text(self, before: str | None, operators: list[Table]) -> str:
        """The file, with this export in place of an earlier one of the same name. All else in it stays."""
        first = (
            f"# {self._name}, from crosswarp.torch.export. Exporting it again replaces these lines, up to its end.\n"
        )
        last = f"# The end of {self._name}.\n"
        own = "\n".join([first, *dict.fromkeys(_table("[[operator]]", it) for it in operators), *self._tables, last])
        if before is None:
            package = re.sub(r"^[^a-z]+|[^a-z0-9_]", "", self._name.lower()) or "exported"
            before = _table("[package]", {"name": package, "version": "0.1.0"})
        head, found, rest = before.partition(first)
        if found and last not in rest:
            raise Refusal(
                f"{self._folder / 'crosswarp.toml'} has lost the line `{last.strip()}`: "
                "put it back, or delete what was exported"
            )
        return f"{head.rstrip()}\n\n{own}{rest.partition(last)[2]}"
