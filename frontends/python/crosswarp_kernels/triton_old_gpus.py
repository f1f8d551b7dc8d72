"""Before sm_80 Triton uses no tensor cores, and writes a `tl.dot` out as one instruction for each multiplication.

A large tile then takes minutes to compile and megabytes to ship, and spills nearly all its values.
"""

from __future__ import annotations

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

from triton.language.semantic import TritonSemantic

from .protocol import Request
from .triton_front_end import WARP

_FIRST_WITH_MMA = 80
_MOST_FOR_A_THREAD = 1024
_USUAL_WARPS = 4


def limiting_products(request: Request, capability: int, options: dict[str, Any]) -> AbstractContextManager[object]:
    """Fails the compilation of such a tile, unless its target was asked for by name."""
    if capability >= _FIRST_WITH_MMA or not request.has_default_targets:
        return nullcontext()
    dot = TritonSemantic.dot

    def limited(semantic: Any, left: Any, right: Any, *rest: Any, **keywords: Any) -> Any:
        count = math.prod(map(int, [*left.shape, right.shape[-1]])) // (WARP * options.get("num_warps", _USUAL_WARPS))
        if count > _MOST_FOR_A_THREAD:
            raise ValueError(
                f"Triton would unroll this `tl.dot` into {count} multiplications for each thread; add a smaller tile, "
                f"or name sm_{capability} in `targets`"
            )
        return dot(semantic, left, right, *rest, **keywords)

    return patch.object(TritonSemantic, "dot", limited)
