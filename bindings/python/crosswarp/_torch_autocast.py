"""An operator's kernel for PyTorch's Autocast keys, where a model's tensors arrive in a mix of float dtypes."""

from __future__ import annotations

import functools
from typing import Any

import torch

from crosswarp._torch_operator import TORCH_DTYPES, Operator

KEYS = {"cpu": "AutocastCPU", "cuda": "AutocastCUDA"}
_CASTABLE = (torch.float16, torch.bfloat16, torch.float32)


class Autocast:
    """It casts only for a call that no variant would take as it is, and then to the variant that loses least."""

    def __init__(self, operator: Operator, overload: Any, device: str) -> None:
        self._operator = operator
        self._overload = overload
        self._device = device
        self._choose = functools.cache(self._choose_dtypes)

    def __call__(self, *arguments: Any) -> Any:
        given = tuple(value.dtype if isinstance(value, torch.Tensor) else None for value in arguments)
        wanted = self._choose(given, torch.get_autocast_dtype(self._device))
        with torch.autocast(self._device, enabled=False):
            return self._overload(*(it if old == new else it.to(new) for it, old, new in zip(arguments, given, wanted)))

    def _choose_dtypes(self, given: tuple[torch.dtype | None, ...], narrow: torch.dtype) -> tuple[Any, ...]:
        def can_become(place: int, new: torch.dtype | None) -> bool:
            is_free = place not in self._operator.written and given[place] in _CASTABLE
            return new == given[place] or (is_free and new in (torch.float32, narrow))

        def cost(row: tuple[torch.dtype | None, ...]) -> tuple[int, int]:
            changed = [new for old, new in zip(given, row) if old != new]
            return changed.count(narrow), len(changed)

        rows = (
            tuple(old and TORCH_DTYPES.get(row[index]) for index, old in zip(self._operator.inputs, given))
            for row in self._operator.dtype_rows
        )
        return min((row for row in rows if all(map(can_become, range(len(row)), row))), key=cost, default=given)
