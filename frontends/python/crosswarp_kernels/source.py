"""The user's file: importing it, and pointing at its lines."""

from __future__ import annotations

import importlib
import importlib.util
import linecache
import sys
import traceback
import warnings
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from .ownership import INSTALLED
from .protocol import Refusal

_DISTRIBUTIONS = {
    "triton": "triton",
    **dict.fromkeys(("numba", "numba_cuda"), "'numba-cuda[cu13]'"),
    **dict.fromkeys(("cuda", "cuda.tile"), "'crosswarp[cutile]'"),
}


@dataclass
class Source:
    path: Path
    shown: str
    project: Path

    def load(self) -> ModuleType:
        """Imports it from its own package, if it is in one."""
        top = _top_of(self.path)
        if top == self.path:
            # Python also imports a folder without __init__.py, alone or as part of a package above it.
            above = next((it for it in self.path.parents if (it / "__init__.py").is_file()), None)
            root = _top_of(above / "__init__.py") if above else self.path.parent
            _add_to_path([top.parent, *[root.parent] * (above is not None), self.project])
            sys.meta_path.append(_FoldersAbove(self.path))
            return _import_file(self.path.stem, self.path, ".".join(self.path.parent.relative_to(root.parent).parts))
        _add_to_path([top.parent, self.project])
        sys.meta_path.append(_FoldersAbove(top))
        module = _import_file(top.name, top / "__init__.py")
        names = self.path.relative_to(top).with_suffix("").parts
        inside = names[:-1] if names[-1] == "__init__" else names
        return importlib.import_module(".".join([module.__name__, *inside]))

    def is_users(self, file: str) -> bool:
        path = Path(file)
        if not path.is_file() or path.resolve().is_relative_to(Path(__file__).resolve().parents[1]):
            return False
        return path.parent == self.path.parent or not any(map(path.is_relative_to, INSTALLED))

    def place(self, file: str, line: int) -> str:
        path = Path(file)
        if path.is_relative_to(self.path.parent):
            path = Path(self.shown).parent / path.relative_to(self.path.parent)
        return f"{path}:{line}"

    def shipped_name(self, file: str) -> str:
        """What a package calls a file, in a kernel's messages. It holds no folder of the machine that built it."""
        path = Path(file)
        if not any(map(path.is_relative_to, INSTALLED)):
            for folder, shown in ((self.path.parent, Path(self.shown).parent), (self.project, Path())):
                if path.is_relative_to(folder):
                    return str(shown / path.relative_to(folder))
        return path.name

    def error_at(self, file: str, line: int, message: str) -> Refusal:
        excerpt = linecache.getline(file, line).strip()
        return Refusal(f"{self.place(file, line)}: {message.strip()}" + (f"\n    {excerpt}" if excerpt else ""))

    def explain(self, error: BaseException) -> Refusal:
        """Puts any exception at the last of the user's lines that led to it."""
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            return self.error_at(error.filename, error.lineno, f"{type(error).__name__}: {error.msg}")
        message = f"{type(error).__name__}: {error}"
        if isinstance(error, ModuleNotFoundError) and error.name in _DISTRIBUTIONS:
            message += f". {install_advice(error.name)}"
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if self.is_users(frame.filename)]
        if not frames:
            return Refusal(f"{self.shown}: {message}")
        return self.error_at(frames[-1].filename, frames[-1].lineno or 0, message)


def install_advice(module: str) -> str:
    return (
        f"Install it with `{sys.executable} -m pip install {_DISTRIBUTIONS[module]}`, "
        "or set CROSSWARP_PYTHON to a Python that has it."
    )


def _top_of(path: Path) -> Path:
    """The outermost of the packages that hold a file and each other, or else the file."""
    while (path.parent / "__init__.py").is_file() and path.parent.name.isidentifier():
        path = path.parent
    return path


@dataclass
class _FoldersAbove:
    """Finds a package that nothing else has, if a folder above the source has its name."""

    source: Path

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        folders = [str(folder.parent) for folder in self.source.parents if folder.name == name]
        return PathFinder.find_spec(name, folders[:1]) if path is None and folders else None


def _add_to_path(folders: list[Path]) -> None:
    """Ahead of installed packages, but behind the standard library: a kernel's file may well be called copy.py."""
    position = next((i for i, entry in enumerate(sys.path) if entry.endswith("-packages")), len(sys.path))
    sys.path[position:position] = map(str, folders)


def _import_file(name: str, path: Path, package: str = "") -> ModuleType:
    """`package` is what its relative imports start from, if it is no package itself."""
    if not name.isidentifier() or name in sys.modules or name in sys.stdlib_module_names:
        name = "crosswarp_source"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError("its name must end in .py")
    sys.modules[name] = importlib.util.module_from_spec(spec)
    if package:
        sys.modules[name].__package__ = package
        warnings.filterwarnings("ignore", "__package__ != __spec__.parent")
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
