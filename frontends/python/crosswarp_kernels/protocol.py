"""The requests and results that the script exchanges with the build.

They correspond to the structs of frontends/frontend.h, which documents their fields. frontends/python/protocol.cpp is
the other end, and the two must change together.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn

# The dtypes that Numba, cuTile and PyTorch all call by the same names.
COMMON_DTYPES = {
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
}
TORCH_DTYPES = {**COMMON_DTYPES, "bool": "bool", "f8e4m3": "float8_e4m3fn", "f8e5m2": "float8_e5m2"}


class Refusal(Exception):
    """A whole message for the kernel's author, beginning with its place."""


@dataclass(frozen=True)
class DType:
    """A dtype used as a constant, as distinct from a string."""

    name: str


@dataclass
class Axis:
    size: int | None
    size_divisor: int
    stride_divisor: int


@dataclass
class Passed:
    kind: str  # tensor, scalar, integer, real, constant, null, scratch, tensor_map, struct or global
    keyword: str
    text: str
    where: str
    dtype: str
    constant: object
    fixed: int | None
    members: list[Passed]
    divisor: int
    written: bool
    overwritten: bool  # It is `out`: what it held before means nothing.
    zeroed: bool
    contiguous: bool
    strided: bool
    aliased: bool
    axes: list[Axis]
    rank: int
    batch: bool
    optional: bool
    box: list[int]
    swizzle: int | None

    @property
    def tensor(self) -> str | None:
        """The name of the tensor that it is, or that it is a map of."""
        found = re.match(r"(?:tensormap\s*\()?[\s(]*(\w+)", self.text)
        return found[1] if found and self.kind in ("tensor", "tensor_map") else None

    def parts(self, name: str) -> list[tuple[str, Passed]]:
        """A tuple's items, as they are called if it is called `name`."""
        return [(f"{name}[{index}]", member) for index, member in enumerate(self.members)]

    def as_constant(self) -> Passed:
        """The same as a constant, if the contract fixes its value."""
        if self.fixed is None:
            return self
        return replace(self, kind="constant", constant=bool(self.fixed) if self.dtype == "bool" else self.fixed)


def leaves_of(bound: dict[str, Passed]) -> dict[str, Passed]:
    """With each tuple's items in its place."""
    leaves: dict[str, Passed] = {}
    for name, passed in bound.items():
        leaves |= leaves_of(dict(passed.parts(name))) if passed.kind == "struct" else {name: passed}
    return leaves


@dataclass
class Option:
    value: object
    where: str


@dataclass
class Request:
    kernel: str
    function: str
    where: str
    arguments: list[Passed]
    capabilities: list[int]
    constants: dict[str, object]
    names: dict[str, Passed]  # Each parameter, symbol and let of the contract, as it would be passed.
    options: dict[str, Option]
    is_configured: bool
    has_default_targets: bool

    def refusal(self, message: str, where: str = "") -> Refusal:
        return Refusal(f"{where or self.where}: {self.kernel}: {message}")

    def refuse(self, message: str, where: str = "") -> NoReturn:
        raise self.refusal(message, where)

    def options_of(self, language: str, known: Collection[str]) -> dict[str, object]:
        for key, option in self.options.items():
            if key not in known:
                self.refuse(f"{language} has no option '{key}'; it takes {', '.join(known)}", option.where)
        return {key: option.value for key, option in self.options.items()}


@dataclass
class Word:
    """Fills the next of the PTX entry's parameters."""

    role: str
    dtype: str = "u64"
    axis: int = 0


@dataclass
class Parameter:
    kind: str  # scalar, tensor, compile_time, hidden, tensor_map or tuple
    name: str
    spelling: str
    dtype: str | None = None
    words: list[Word] = field(default_factory=list)
    has_default: bool = False
    writable: bool = True
    contiguous: bool = False
    forwards: bool = False
    box: list[int] = field(default_factory=list)
    swizzle: int | None = None
    scratch_per_block: int = 0
    alignment: int = 1
    default: object = None  # Of a scalar that the contract leaves out, from `written_constant`.
    computed: str = ""
    members: list[Parameter] = field(default_factory=list)


@dataclass(frozen=True)
class Assumption:
    """What compiled code needs of every call: a condition as a contract would write it, and why."""

    condition: str
    reason: str


@dataclass(frozen=True)
class SameCode:
    """Two compilations that must have the same opcodes, and the refusal if they do not."""

    first: str
    second: str
    refusal: str


@dataclass
class Entry:
    """The script never reads or edits PTX: it asks the build to, with the fields from `name` on."""

    compiler: str
    ptx: str
    parameters: list[Parameter]
    shared_bytes: int | None = None
    assembler: str = ""
    assembler_options: list[str] = field(default_factory=list)
    may_widen: bool = False  # Its `a` target may give way to the family's.
    obstacle: str = ""
    cubin_file: str = ""
    cubin_toolkit: int = 0
    cubin_target: str = ""
    assumptions: list[Assumption] = field(default_factory=list)
    name: str = ""  # A new name for the entry.
    max_registers: int = 0
    library: str = ""  # PTX whose last statement defines a function that the code may declare.
    modules: list[str] = field(default_factory=list)  # Whole modules of PTX, which define others.
    same_code: list[SameCode] = field(default_factory=list)


@dataclass
class ForeignType:
    kind: str  # void, value or pointer
    dtype: str | None = None


@dataclass
class ForeignFunction:
    name: str
    place: str
    result: ForeignType
    parameters: list[ForeignType]
    note: str = ""


def operand(expression: str) -> str:
    """Puts a contract's expression in parentheses, unless it is a single term."""
    return expression if re.fullmatch(r"[\w.\[\]]+", expression) else f"({expression})"


def keep_cubin(folder: Path, cubin: bytes) -> str:
    """Writes a cubin into the work folder, and gives the name for an entry's `cubin_file`."""
    name = hashlib.sha256(cubin).hexdigest()
    (folder / name).write_bytes(cubin)
    return name


def written_constant(value: object) -> object:
    """JSON has no infinities, so a float goes as text."""
    if isinstance(value, DType):
        return {"dtype": value.name}
    return {"float": value.hex()} if isinstance(value, float) else value


def _read_constant(value: Any) -> object:
    if not isinstance(value, dict):
        return value
    return DType(value["dtype"]) if "dtype" in value else float(value["float"])


def _read_passed(fields: dict[str, Any]) -> Passed:
    fields["constant"] = _read_constant(fields["constant"])
    fields["members"] = list(map(_read_passed, fields["members"]))
    fields["axes"] = [Axis(**axis) for axis in fields["axes"]]
    return Passed(**fields)


def read_request(fields: dict[str, Any]) -> Request:
    fields["arguments"] = list(map(_read_passed, fields["arguments"]))
    fields["constants"] = {name: _read_constant(value) for name, value in fields["constants"].items()}
    fields["names"] = {name: _read_passed(named) for name, named in fields["names"].items()}
    fields["options"] = {key: Option(**option) for key, option in fields["options"].items()}
    return Request(**fields)
