"""Records a launch of a Triton kernel, after running its heuristics, hooks and grid as Triton's launcher would."""

from __future__ import annotations

import sys
from typing import Any

import torch
import triton.language as tl
from triton.runtime.autotuner import Autotuner

from .. import algebra
from ..symbolic import Number, unwrapped
from ..triton_configs import TUNED_OPTIONS, as_constant, defaults_among, layers_of
from .record import BuiltIn, Descriptor, Global, Launch, Stride
from .tensor import Traced
from .tracer import tracer

_OPTIONS = (*TUNED_OPTIONS, "enable_fp_fusion", "launch_cooperative_grid")
_FOR_SPEED = ("num_ctas", "launch_pdl")
known_kernels: dict[int, Any] = {}  # Those from before the trace, by their `id`.


def record_launch(decorated: Any, *positional: Any, grid: Any, warmup: bool = False, **keywords: Any) -> None:
    wrappers, kernel = layers_of(decorated)
    if warmup:
        tracer().refuse(f"this compiles {kernel.__name__} to ask about its code, which only a build can do")
    launch = tracer().launch = Launch(_reference_to(decorated, kernel), tracer().place())
    if len(positional) > len(kernel.arg_names) or set(kernel.arg_names[: len(positional)]) & keywords.keys():
        raise TypeError(f"{kernel.__name__} takes {', '.join(kernel.arg_names)}, each once")
    given = dict(zip(kernel.arg_names, positional)) | keywords
    tuned: dict[str, Any] = {}
    for wrapper in wrappers:
        if isinstance(wrapper, Autotuner):
            tuned |= _config_of(wrapper, launch)
            _run_hooks(wrapper, launch, given | tuned)
            continue
        tracer().compares_at_once = False  # So that a flag such as EVEN_K can have a variant for either value.
        for name, heuristic in wrapper.values.items():
            given[name] = heuristic(given | tuned)
            launch.heuristics.append(name)
        tracer().compares_at_once = True
    defaults = {it.name: it.default for it in kernel.params if it.has_default}
    blocks = grid(defaults | given | tuned) if callable(grid) else grid
    launch.grid = tuple(unwrapped(it + 0) for it in blocks)
    if not 1 <= len(blocks) <= 3 or not all(isinstance(it, int) for it in blocks):
        raise TypeError(f"the grid of {kernel.__name__} must be one to three integers")
    for name, value in given.items():
        if name in _OPTIONS and value is not None:
            launch.options[name] = int(value) if type(value) is Number else value
        if name in kernel.arg_names:
            launch.arguments[name] = _recorded(value, name, kernel)
        elif name not in (*_OPTIONS, *_FOR_SPEED) and value is not None:
            tracer().refuse(f"{kernel.__name__} has no parameter {name}, and a contract has no such option")
    if missing := set(kernel.arg_names) - {*given, *tuned, *defaults}:
        raise TypeError(f"{kernel.__name__} is not given {', '.join(sorted(missing))}")
    tracer().launch = None
    tracer().add(launch)


def _reference_to(decorated: Any, kernel: Any) -> int | tuple[str, str]:
    if known_kernels.get(id(decorated)) is decorated:
        return id(decorated)
    for name, value in vars(sys.modules.get(kernel.fn.__module__, object)).items():
        if value is decorated:
            return kernel.fn.__module__, name
    tracer().refuse(f"{kernel.__name__} is decorated during the call, so no build could find it: define it beforehand")


class _Undecided:
    """What the configs disagree on, and is no number."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __bool__(self, *_: object) -> bool:
        tracer().refuse(f"this depends on {self._name}, which the configs give as something other than a number")

    __eq__ = __hash__ = __repr__ = __bool__  # type: ignore[assignment]


def _config_of(tuner: Any, launch: Launch) -> dict[str, Any]:
    """A name stands for whatever number a config gives it. The build makes a variant for each config."""
    rows = [defaults_among(layers_of(tuner)[1], tuner.configs) | config.all_kwargs() for config in tuner.configs]
    config: dict[str, Any] = {}
    for name in {name: None for row in rows for name in row}:
        first, *others = values = [row.get(name) for row in rows]
        if all(it == first for it in others):
            config[name] = first
        elif all(type(it) is type(first) and isinstance(it, (int, float)) for it in others) and name != "num_ctas":
            symbol = algebra.name(name, type(first), place=1 << 20, is_size=min(values) >= 0)
            launch.config[symbol] = first
            config[name] = Number(tracer(), symbol)
        else:
            config[name] = _Undecided(name)
    return config


def _run_hooks(tuner: Any, launch: Launch, arguments: dict[str, Any]) -> None:
    """They may set a descriptor's box. What they clear, the contract clears. The build refuses all else."""
    steps, tracer().phase.steps = tracer().phase.steps, []
    for hook in {config.pre_hook: None for config in tuner.configs if config.pre_hook}:
        hook(arguments)
    for name in tuner.reset_to_zero:
        if isinstance(arguments.get(name), Traced):
            arguments[name].zero_()
    launch.cleared += [it.target for it in tracer().phase.steps if isinstance(it, BuiltIn) and it.name == "fill"]
    tracer().phase.steps = steps


def _recorded(value: Any, name: str, kernel: Any) -> Any:
    value = value.value if isinstance(value, tl.constexpr) else value
    if isinstance(value, Traced):
        return value.traced
    if type(value) is Number:
        return Stride(value.expr) if value.is_stride else value.expr
    if isinstance(value, tuple) and not hasattr(value, "_fields"):
        return tuple(_recorded(item, name, kernel) for item in value)
    if type(value).__name__ == "TensorDescriptor":
        return _descriptor(value)
    if value is None or (as_constant(value) is not None and value == value and not {'"', "'"} <= set(str(value))):
        return as_constant(value)
    if isinstance(value, torch.Tensor):
        tracer().refuse(f"{name} of {kernel.__name__} is a tensor that is no argument of the wrapper: make it one")
    for own, known in kernel.fn.__globals__.items():
        if own.isascii() and (known is value or (type(known) is type(value) and (known == value) is True)):
            return Global(own)
    tracer().refuse(
        f"{name} of {kernel.__name__} is a {type(value).__name__}, which a contract cannot write: give it a name "
        "at the top of the kernel's module"
    )


def _descriptor(value: Any) -> Descriptor:
    base = value.base
    if tuple(value.shape) != tuple(base.shape) and base.traced.is_contiguous:
        base = base.view(value.shape)
    if (tuple(value.shape), tuple(value.strides)) != (tuple(base.shape), base.stride()) or value.padding != "zero":
        tracer().refuse("a descriptor can be exported only with the shape and strides of a view, and padding of zeros")
    swizzle = getattr(getattr(value, "layout", None), "swizzle_byte_width", None)
    return Descriptor(base.traced, tuple(map(unwrapped, value.block_shape)), swizzle)
