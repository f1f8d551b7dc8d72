"""The configs of @triton.autotune, which the build makes variants of."""

from __future__ import annotations

from typing import Any

import triton.language as tl
from triton.runtime.autotuner import Autotuner, Heuristics

from .protocol import DType, Request, written_constant
from .triton_types import DTYPES

TUNED_OPTIONS = ("num_warps", "num_stages", "maxnreg")


def layers_of(kernel: Any) -> tuple[list[Any], Any]:
    """Its @triton.autotune and @triton.heuristics, outermost first, and the function under them."""
    wrappers = []
    while isinstance(kernel, (Autotuner, Heuristics)):
        wrappers.append(kernel)
        kernel = kernel.fn
    return wrappers, kernel


def as_constant(value: object) -> object:
    """None if no contract can hold it."""
    value = value.value if isinstance(value, tl.constexpr) else value
    if isinstance(value, tl.dtype):
        spelled = "u1" if value.is_bool() else value.name.replace("uint", "u").replace("int", "i")
        return DType(DTYPES[spelled]) if spelled in DTYPES else None
    return value if type(value) in (bool, int, float, str) else None


def defaults_among(function: Any, configs: list[Any]) -> dict[str, Any]:
    """For the parameters that some config sets: what the others leave them at."""
    return {
        it.name: it.default
        for it in function.params
        if it.has_default and any(it.name in config.kwargs for config in configs)
    }


def settings_of(kernel: Any) -> list[dict[str, object]]:
    """What each config sets, as far as a contract can hold it. Several tuners give every combination."""
    rows: list[dict[str, object]] = [{}]
    for tuner in (wrapper for wrapper in layers_of(kernel)[0] if isinstance(wrapper, Autotuner)):
        defaults = defaults_among(layers_of(kernel)[1], tuner.configs)
        own = [
            {**defaults, **config.kwargs, **{name: getattr(config, name) for name in TUNED_OPTIONS}}
            for config in tuner.configs
        ]
        rows = [row | {name: as_constant(value) for name, value in more.items()} for row in rows for more in own]
    return [{name: value for name, value in row.items() if value is not None} for row in rows if row]


def configurations_of(kernel: Any) -> list[list[tuple[str, object]]]:
    return [[(name, written_constant(value)) for name, value in row.items()] for row in settings_of(kernel)]


def is_open(request: Request, kernel: Any) -> bool:
    """Whether the configs that agree with the request differ in something that it does not set."""
    positional = layers_of(kernel)[1].arg_names[: sum(not passed.keyword for passed in request.arguments)]
    given = {*positional, *(passed.keyword for passed in request.arguments), *request.names, *request.options}
    rest = {
        repr(sorted(item for item in row.items() if item[0] not in given and item[0] not in request.constants))
        for row in settings_of(kernel)
        if all(request.constants.get(name, value) == value for name, value in row.items())
    }
    return len(rest) > 1 and not request.is_configured
