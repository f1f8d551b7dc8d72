"""`crosswarp.torch.export`: writes what the tracer gives into a folder, and builds that."""

from __future__ import annotations

import importlib.util
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crosswarp._compile import build_beside_modules
from crosswarp._errors import BuildError
from crosswarp._function_source import FunctionSource
from crosswarp._package import Package


def export(
    function: Any, examples: Sequence[Sequence[Any]], folder: str | os.PathLike[str], *, name: str | None = None
) -> Package:
    """Makes an operator of a Triton library's wrapper: a function, or a `torch.autograd.Function` with its backward.

    `examples` are tuples of arguments, whose tensors may be on any device. The contracts are written into the folder's
    crosswarp.toml, beside whatever else it has, and the package that it builds is returned. The operator has
    the function's name, unless `name` gives another.
    """
    _import_front_end()
    from crosswarp_kernels.export import exporter
    from crosswarp_kernels.protocol import Refusal

    folder = Path(folder)
    try:
        before = _text_of(folder / "crosswarp.toml")
        files = exporter.export(
            function, examples, name, folder, before, lambda kernel: FunctionSource(kernel, None).text
        )
        folder.mkdir(parents=True, exist_ok=True)
        return _build_or_restore(folder, files)
    except (Refusal, OSError, UnicodeError) as error:
        raise BuildError(str(error)) from None


def _import_front_end() -> None:
    """It is the package that a build runs, which is not on the path."""
    if importlib.util.find_spec("triton") is None:
        raise BuildError(f"export needs Triton. Install it with `{sys.executable} -m pip install 'crosswarp[triton]'`")
    spec = importlib.util.spec_from_file_location(
        "crosswarp_kernels", Path(__file__).parent / "share/crosswarp/python/crosswarp_kernels/__init__.py"
    )
    if spec is not None and spec.name not in sys.modules:
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)


def _text_of(path: Path) -> str | None:
    return path.read_text(encoding="utf-8-sig") if path.exists() else None


def _replace(path: Path, contents: bytes | None) -> None:
    if contents is None:
        path.unlink(missing_ok=True)
        return
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        Path(folder, path.name).write_bytes(contents)
        Path(folder, path.name).replace(path)


def _build_or_restore(folder: Path, files: dict[str, str]) -> Package:
    earlier = {name: (folder / name).read_bytes() if (folder / name).exists() else None for name in files}
    try:
        for name, text in files.items():
            _replace(folder / name, text.encode())
        return build_beside_modules(folder)
    except BaseException as error:
        for name, contents in earlier.items():
            _replace(folder / name, contents)
        if not isinstance(error, BuildError):
            raise
        _replace(failed := folder / "crosswarp.failed.toml", files["crosswarp.toml"].encode())
        raise BuildError(
            f"{error}\n  The folder is as it was. The file that did not build is kept as {failed}"
        ) from None
