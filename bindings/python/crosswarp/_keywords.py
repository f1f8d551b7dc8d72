"""A contract's keywords, as the text of a project file, and that file's places as keywords again."""

from __future__ import annotations

import numbers
import os
import re
import sys
from collections.abc import Mapping

from crosswarp._dtypes import LIBRARY_NAMES, NAMES
from crosswarp._errors import BuildError

_MAX_DEPTH = 24
_HEADER = ["[package]", 'name = "compiled"', 'version = "0.0.0"']
# As NumPy, PyTorch and Triton spell them.
_DTYPES = {
    **{LIBRARY_NAMES[dlpack]: name for dlpack, name in NAMES.items()},
    **{f"fp{bits}": f"f{bits}" for bits in (16, 32, 64)},
    "int1": "bool",
    "bf16": "bf16",
    "fp8e4nv": "f8e4m3",
    "fp8e5": "f8e5m2",
}


def project_text(keywords: Mapping[str, object]) -> str:
    """Each keyword has one line."""
    lines = (f"{_string(key)} = {_value(value, key, 0)}" for key, value in keywords.items())
    return "\n".join([*_HEADER, "[[kernel]]" if "source" in keywords else "[[operator]]", *lines])


def with_keywords_named(message: str, keywords: Mapping[str, object]) -> str:
    names = dict(enumerate(keywords, len(_HEADER) + 2))
    message = message.replace("this [[kernel]] needs", "the call needs")
    return re.sub(r"crosswarp\.toml:(\d+)(:\d+)?", lambda place: names.get(int(place[1]), "compile"), message)


def with_dtypes_as_types(keywords: dict[str, object]) -> dict[str, object]:
    """Only `types` has dtypes in a project file, so those in `constants` move there, in the rows that they were in."""
    constants = keywords.get("constants")
    rows = constants if isinstance(constants, (list, tuple)) else [constants]
    tables = [row for row in rows if isinstance(row, Mapping)]
    if not any(_holds_dtypes(value) for table in tables for value in table.values()):
        return keywords
    dtypes = [{name: value for name, value in table.items() if _holds_dtypes(value)} for table in tables]
    others = [{name: value for name, value in table.items() if not _holds_dtypes(value)} for table in tables]
    if len(tables) != len(rows) or any(row != dtypes[0] for row in dtypes):
        raise BuildError("constants: every row must be a dict with the same dtypes; vary dtypes in `types`")
    types = keywords.get("types", {})
    type_rows = types if isinstance(types, (list, tuple)) else [types]
    if any(isinstance(row, Mapping) and row.keys() & dtypes[0].keys() for row in type_rows):
        raise BuildError("constants: it has a name that is also in `types`")
    merged = [{**row, **dtypes[0]} if isinstance(row, Mapping) else row for row in type_rows]
    return {**keywords, "types": merged, "constants": others}


def _holds_dtypes(value: object) -> bool:
    values = value if isinstance(value, (list, tuple)) else [value]
    return bool(values) and all(map(_foreign_dtype, values))


def _foreign_dtype(value: object) -> str | None:
    """The library's own name for it. A library that is not imported yet has made no value."""
    numpy, torch, tl = map(sys.modules.get, ["numpy", "torch", "triton.language"])
    if numpy and (isinstance(value, numpy.dtype) or (isinstance(value, type) and issubclass(value, numpy.generic))):
        return str(numpy.dtype(value))
    if (torch and isinstance(value, torch.dtype)) or (tl and isinstance(value, tl.dtype)):
        return str(value).removeprefix("torch.")
    return None


def _string(text: str) -> str:
    return '"' + re.sub(r'["\\\x00-\x1f\x7f]', lambda special: f"\\u{ord(special[0]):04x}", text) + '"'


def _value(value: object, keyword: str, depth: int) -> str:
    if depth >= _MAX_DEPTH:
        raise BuildError(f"{keyword}: values are nested more than {_MAX_DEPTH} deep")
    if dtype := _foreign_dtype(value):
        if dtype not in _DTYPES:
            raise BuildError(f"{keyword}: contracts have no dtype for {dtype}")
        return _string(_DTYPES[dtype])
    if isinstance(value, (str, os.PathLike)):
        return _string(os.fsdecode(value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(_value(item, keyword, depth + 1) for item in value)}]"
    if isinstance(value, Mapping):
        members = (f"{_string(str(key))} = {_value(item, keyword, depth + 1)}" for key, item in value.items())
        return f"{{{', '.join(members)}}}"
    raise BuildError(f"{keyword}: {value!r} is not a string, number, boolean, dtype, list or dict")
