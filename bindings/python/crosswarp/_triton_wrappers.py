"""Copies a live Triton kernel's configs, heuristics and hooks to the compiler, which holds the contract to them."""

from __future__ import annotations

import marshal
import sys
from collections.abc import Callable
from importlib.util import MAGIC_NUMBER
from types import FunctionType
from typing import Any

from crosswarp._errors import BuildError

_TUNING = "_cw_importlib.import_module('triton.runtime.autotuner')"
_MAX_DEPTH = 8
# These functions are mostly lambdas, which have no text of their own. One that cannot be copied fails if it is called.
_MAKERS = f"""\
def _cw_missing(reason):
    def missing(*arguments, **keywords):
        raise RuntimeError(reason)
    return missing
def _cw_function(code, names, defaults, keyword_defaults, cells):
    import importlib.util, marshal, types
    if importlib.util.MAGIC_NUMBER != {MAGIC_NUMBER!r}:
        return _cw_missing("it cannot be copied to another version of Python")
    function = types.FunctionType(marshal.loads(code), names, None, defaults, tuple(map(types.CellType, cells)))
    function.__kwdefaults__ = keyword_defaults
    return function
"""


class TritonWrappers:
    """`copied` gives the text of a value, and `names_of` the globals that a function uses."""

    def __init__(self, copied: Callable[[object], str], names_of: Callable[[FunctionType], dict[str, object]]) -> None:
        self._copied = copied
        self._names_of = names_of

    def lines(self, name: str, kernel: Any) -> list[str]:
        """They wrap the plain kernel called `name` as `kernel` is wrapped."""
        tuning = sys.modules.get("triton.runtime.autotuner")
        lines: list[str] = []
        while tuning is not None and isinstance(kernel, (tuning.Autotuner, tuning.Heuristics)):
            arguments = self._heuristics(kernel) if isinstance(kernel, tuning.Heuristics) else self._autotuner(kernel)
            kind = "Heuristics" if isinstance(kernel, tuning.Heuristics) else "Autotuner"
            lines.insert(0, f"{name} = {_TUNING}.{kind}({name}, {name}.arg_names, {arguments})")
            kernel = kernel.fn
        hooks = [f"{name}.add_pre_run_hook({self._function(hook)})" for hook in getattr(kernel, "pre_run_hooks", [])]
        return [*_MAKERS.splitlines(), *hooks, *lines] if hooks or lines else []

    def _heuristics(self, wrapper: Any) -> str:
        return "{" + ", ".join(f"{key!r}: {self._function(value)}" for key, value in wrapper.values.items()) + "}"

    def _autotuner(self, tuner: Any) -> str:
        configs = []
        for config in tuner.configs:
            fields = {key: value for key, value in vars(config).items() if key != "pre_hook"}
            configs.append(f"{_TUNING}.Config(**{self._copied(fields)}, pre_hook={self._function(config.pre_hook)})")
        before = self._function(tuner.pre_hook if tuner.user_defined_pre_hook else None)
        after = self._function(tuner.post_hook if tuner.user_defined_post_hook else None)
        hooks = f"{before}, {after}, {{'early_config_prune': {self._function(tuner.early_config_prune)}}}"
        return f"[{', '.join(configs)}], [], {tuner.reset_to_zero!r}, {tuner.restore_value!r}, {hooks}"

    def _function(self, function: object) -> str:
        try:
            return self._value(function, 0)
        except (BuildError, ValueError) as error:
            return f"_cw_missing({str(error)!a})"

    def _value(self, value: object, depth: int) -> str:
        if not isinstance(value, FunctionType) or (depth > 0 and _is_installed(value)):
            return self._copied(value)
        if depth > _MAX_DEPTH:
            raise ValueError(f"{value.__name__} cannot be copied to the compiler: it calls itself")
        names = ", ".join(f"{key!r}: {self._value(used, depth + 1)}" for key, used in self._names_of(value).items())
        cells = ", ".join(self._value(cell.cell_contents, depth + 1) for cell in value.__closure__ or ())
        code = marshal.dumps(value.__code__, 2)  # Later versions depend on reference counts.
        defaults = f"{self._copied(value.__defaults__)}, {self._copied(value.__kwdefaults__)}"
        return f"_cw_function({code!r}, {{{names}}}, {defaults}, [{cells}])"


def _is_installed(function: FunctionType) -> bool:
    return "-packages/" in function.__code__.co_filename and "<" not in function.__qualname__
