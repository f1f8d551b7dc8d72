"""Names for one contract: each is new there, and is one that contracts allow."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import count

from ..protocol import TORCH_DTYPES

_RESERVED = {"stream", "launch", "batch", "device", "block", "grid", "null", "inf", "occupancy", "true", "false"}
_RESERVED |= {"sizeof", "alignof", "c64", "c128", "f8e8m0", "f4e2m1x2", *TORCH_DTYPES}


class Names:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*_RESERVED, *taken}

    def new(self, wanted: str) -> str:
        stem = re.sub(r"\W|^(?=\d)", "_", wanted, flags=re.ASCII)[:100]
        choices = (stem, *[f"{stem}_"] * (stem in _RESERVED))
        name = next((it for it in choices if it not in self._taken), None)
        name = name or next(it for number in count(2) if (it := f"{stem}_{number}") not in self._taken)
        self.take(name)
        return name

    def take(self, name: str) -> None:
        self._taken |= {name, f"grad_{name}"}
