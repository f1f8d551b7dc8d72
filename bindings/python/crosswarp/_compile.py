"""`build`, `compile` and `save`, which run the command-line program. Their imports wait until they are called."""

from __future__ import annotations

import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from crosswarp._errors import BuildError, Error, PackageError
from crosswarp._keywords import project_text, with_dtypes_as_types, with_keywords_named
from crosswarp._native import Kernel
from crosswarp._package import Package, load
from crosswarp._stored_sources import stored

# Each one's extension, and what only its kernels have.
_LANGUAGES = {
    "cuda": (".cu", r"\b__global__\b"),
    "rust": (".rs", r"#!\[no_std\]|#\[(\w+::)?kernel\b"),
    "ptx": (".ptx", r"(?m)^\W*\.version\s+\d"),
    "python": (".py", r"(?m)^\W*((import|from)\s+(triton|numba|cuda\.tile)|from\s+cuda\s+import\s+tile)\b"),
}


def build(folder: str | os.PathLike[str], /) -> Package:
    """Compiles the kernels that a folder's crosswarp.toml lists, as `crosswarp build` does, and opens the result."""
    return _build_folder(folder, {}, stacklevel=3)


def build_beside_modules(folder: Path) -> Package:
    """The sources can import whatever this process can."""
    own = [entry or "." for entry in map(str, sys.path) if not entry.startswith((sys.prefix, sys.base_prefix))]
    return _build_folder(folder, {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, own))}, stacklevel=5)


def _build_folder(folder: str | os.PathLike[str], variables: dict[str, str], stacklevel: int) -> Package:
    import tempfile

    with tempfile.TemporaryDirectory(prefix="crosswarp-") as work:
        output = Path(work, "built.cwk")
        if notes := _run(["build", "-o", str(output)], [os.fspath(folder)], BuildError, str, **variables):
            warnings.warn(notes, stacklevel=stacklevel)
        return load(output.read_bytes())


def compile(source: object, /, *, language: str | None = None, **contract: Any) -> Kernel:
    """Compiles source text, a file, or a Triton, Numba or cuTile function into one kernel.

    The keywords are the keys of a contract. `language` is "cuda", "rust", "ptx" or "python", for text that does not
    show which it is. With `steps`, it makes an operator, and `source` is the kernels that those call: a list, or a
    package. `backward` is a kernel.
    """
    if "source" in contract:
        raise BuildError("source: it is the first argument of compile, and no keyword")
    if "steps" in contract:
        return _build(None, contract, callees=_listed(source, "with `steps`, compile"))
    if not isinstance(source, (str, os.PathLike)):
        return _compile_function(source, language, contract)
    text = os.fsdecode(source)
    extensions = tuple(extension for extension, _ in _LANGUAGES.values())
    exists = "\0" not in text and os.access(text, os.F_OK)
    if isinstance(source, str) and ("\n" in text or not (text.endswith(extensions) or exists)):
        with stored(text, _extension(text, language)) as path:
            return _build(path, contract)
    if not exists:
        raise BuildError(f"cannot read {text}: there is no such file")
    if language is not None and not Path(text).is_dir() and not text.endswith(_extension("", language)):
        raise BuildError(f"language: it is {language!r}, but a file's extension gives its language, and this is {text}")
    return _build(Path(text), contract)


def save(
    path: str | os.PathLike[str], kernels: Kernel | Iterable[Kernel], *, name: str | None = None, version: str = "0.0.0"
) -> None:
    """Writes compiled or loaded kernels as one package, in one step. `name` defaults to the file's, without `.cwk`."""
    import tempfile

    chosen: dict[str, Kernel] = {}
    for kernel in _listed(kernels, "save"):
        if chosen.setdefault(kernel.__name__, kernel) is not kernel:
            raise PackageError(f"cannot write {os.fspath(path)}: two of the kernels are named {kernel.__name__}")
    if not chosen:
        raise PackageError(f"cannot write {os.fspath(path)}: a package needs at least one kernel")
    words = [Path(path).stem if name is None else name, version, str(Path(path).absolute())]
    with tempfile.TemporaryDirectory(prefix="crosswarp-") as folder:
        _run(["_merge"], words + _files_and_names(chosen.values(), folder), PackageError)


def _listed(kernels: Any, taker: str) -> list[Kernel]:
    if isinstance(kernels, Package):
        return [kernels[name] for name in kernels]
    listed = list(kernels) if isinstance(kernels, Iterable) and not isinstance(kernels, str) else [kernels]
    for kernel in listed:
        if not isinstance(kernel, Kernel):
            raise TypeError(f"{taker} takes kernels, from compile or from a package, but got {kernel!r}")
    return listed


def _files_and_names(kernels: Iterable[Kernel], folder: str) -> list[str]:
    words = []
    for kernel in kernels:
        file = Path(folder, f"{id(kernel._package)}.cwk")
        if not file.exists():
            file.write_bytes(kernel._package.data())
        words += [str(file), kernel.__name__]
    return words


def _compile_function(function: object, language: str | None, contract: dict[str, Any]) -> Kernel:
    from crosswarp._function_source import FunctionSource, taken_apart

    parts = taken_apart(function)
    if parts is None or parts[2] not in ("jit", "kernel"):
        raise BuildError(
            f"compile takes text, a path, or a @triton.jit, @cuda.jit or @ct.kernel function, but got {function!r}"
        )
    if language not in (None, "python"):
        raise BuildError(f"language: it is {language!r}, but the source is a Python function")
    named = re.match(r"\s*(\w+)", str(contract.get("signature")))
    module = FunctionSource(function, named[1] if named and "entry" not in contract else None)
    with stored(module.text, ".py") as path:
        return _build(path, contract, lambda message: module.with_own_places(message, path.name))


def _extension(text: str, language: str | None) -> str:
    known = ", ".join(map(repr, _LANGUAGES))
    if language is None:
        found = [name for name, (_, mark) in _LANGUAGES.items() if re.search(mark, text)]
        if len(found) != 1:
            problem = f"could be {' or '.join(found)}" if found else "is no file, and does not show its language"
            raise BuildError(f"language: the source {problem}; pass one of {known}")
        language = found[0]
    if language not in _LANGUAGES:
        raise BuildError(f"language: it is {language!r}, but it must be one of {known}")
    return _LANGUAGES[language][0]


def _build(
    source: Path | None, contract: dict[str, Any], reworded: Callable[[str], str] = str, callees: Iterable[Kernel] = ()
) -> Kernel:
    """Without a source, it is an operator."""
    import tempfile

    keywords = with_dtypes_as_types({key: value for key, value in contract.items() if value is not None})
    if source is not None:
        # A package holds this name, and so holds no absolute path.
        keywords = {"source": source.name if source.is_absolute() else source, **keywords}
    backward = _listed(keywords["backward"], "`backward`") if "backward" in keywords else []
    if len(backward) > 1:
        raise TypeError(f"`backward` takes one kernel, but got {', '.join(it.__name__ for it in backward)}")
    keywords.update(("backward", kernel.__name__) for kernel in backward)
    with tempfile.TemporaryDirectory(prefix="crosswarp-") as folder:
        project, output = Path(folder, "crosswarp.toml"), Path(folder, "compiled.cwk")
        project.write_text(project_text(keywords), encoding="utf-8", errors="replace")
        words = [str(project), str((source or project).absolute()), str(output), str(keywords.get("backward", "-"))]
        words += _files_and_names([*callees, *backward], folder)
        notes = _run(["_compile"], words, BuildError, lambda message: reworded(with_keywords_named(message, keywords)))
        package = load(output.read_bytes())
    names = list(package)
    if len(names) > 1 and not backward:
        raise BuildError(
            f"{keywords['source']} has contracts for {', '.join(names)}; choose one kernel with `signature`"
        )
    if notes:
        warnings.warn(notes, stacklevel=3 if reworded is str else 4)
    return package[names[-1]]


def _run(
    command: list[str],
    words: list[str],
    failure: type[Error],
    reworded: Callable[[str], str] = str,
    /,
    **variables: str,
) -> str:
    """Gives what it printed, but for its progress."""
    import subprocess

    arguments = [str(Path(__file__).with_name("bin") / "crosswarp"), *command, "--", *words]
    environment = {"CROSSWARP_PYTHON": sys.executable, **os.environ, **variables, "CROSSWARP_CALLER": str(os.getpid())}
    with subprocess.Popen(arguments, env=environment, stderr=subprocess.PIPE) as process:
        try:
            printed = process.communicate()[1].decode(errors="replace")
        finally:
            process.terminate()  # After an interrupt, it stops its compilers and cleans up.
            process.wait()
    message = reworded(re.sub(r"\A(compiling .*\n)*", "", printed)).strip()
    if process.returncode != 0:
        raise failure(message.removeprefix("error: ") or f"the compiler ended with status {process.returncode}")
    return message
