"""A kernel's parameters, for the frameworks that trace it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from crosswarp import _native
from crosswarp._dtypes import DLDataType

SCALAR, IN, OUT = range(3)  # The first of the C header's modes.


@dataclass(frozen=True)
class Parameter:
    name: str
    mode: int
    optional: bool
    default: Any  # An ellipsis if there is none.
    wanted: list[tuple[DLDataType, bool, bool]]  # By each variant: the dtype, whether contiguous, whether inferable.

    @property
    def is_contiguous(self) -> bool:
        return self.mode != SCALAR and all(is_contiguous for _, is_contiguous, _ in self.wanted)


def parameters_of(kernel: _native.Kernel) -> list[Parameter]:
    return [Parameter(*described) for described in _native.describe(kernel)]
