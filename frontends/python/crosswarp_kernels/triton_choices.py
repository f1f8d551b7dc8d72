"""Makes at build time the choices that Triton's launcher makes on the host: defaults, options, autotuning, heuristics.

A package holds no host code. So either the contract makes each choice, or the choice is the same for every call.
Anything else is refused.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import triton
from triton.backends.nvidia.compiler import CUDAOptions
from triton.runtime.autotuner import Autotuner, Heuristics

from .algebra import text_of
from .arguments import absences, bind, values_by_name
from .protocol import Assumption, Passed, Request
from .source import Source
from .triton_configs import TUNED_OPTIONS, defaults_among, layers_of
from .triton_heuristics import Outcomes
from .triton_hooks import check_hooks
from .triton_symbolic import SymbolicRun
from .triton_types import as_constexpr

_OPTIONS = ("num_warps", "num_stages", "maxnreg", "enable_fp_fusion")
# A config or a heuristic may also set these. `num_ctas` is left out: it spreads a program over a cluster, for speed.
_PASSED_ON = (
    *_OPTIONS,
    "debug",
    "sanitize_overflow",
    "enable_reflect_ftz",
    "default_dot_input_precision",
    "extern_libs",
)


@dataclass
class Choices:
    kernel: Any  # Without its wrappers.
    bound: dict[str, Passed]
    values: dict[str, Any]  # Of each parameter that is left out, or is passed a constant.
    options: dict[str, Any]
    assumptions: list[Assumption] = field(default_factory=list)


def choose(source: Source, request: Request, kernel: Any) -> Choices:
    """Unwraps @triton.autotune and @triton.heuristics, and gives a value to every parameter that `entry` leaves out."""
    wrappers, kernel = layers_of(kernel)
    choices = _from_contract(request, kernel, {name for wrapper in wrappers for name in _chosen_by(wrapper)})
    configs = []
    for wrapper in wrappers:
        if isinstance(wrapper, Autotuner):
            configs += (agreeing := _follow_autotune(request, choices, wrapper.configs))
            if request.is_configured and wrapper.early_config_prune and len(wrapper.configs) > 1:
                _follow_pruning(source, request, choices, wrapper, agreeing)
        else:
            for name, heuristic in wrapper.values.items():
                _follow_heuristic(source, request, choices, name, heuristic)
    for declared in kernel.params:
        if declared.name not in choices.bound and declared.name not in choices.values:
            if not declared.has_default:
                request.refuse(f"nothing is passed for parameter {declared.name} of {request.function}")
            choices.values[declared.name] = declared.default
    # Helpers are compiled with the kernel's setting, whatever their own decorators say.
    choices.options["debug"] = bool(choices.options.get("debug", kernel.debug) or triton.knobs.runtime.debug)
    tuners = [wrapper for wrapper in wrappers if isinstance(wrapper, Autotuner)]
    check_hooks(source, request, lambda: _new_run(choices), kernel, tuners, configs)
    return choices


def _chosen_by(wrapper: Any) -> list[str]:
    if isinstance(wrapper, Heuristics):
        return list(wrapper.values)
    return [name for config in wrapper.configs for name in config.all_kwargs()]


def _from_contract(request: Request, kernel: Any, chosen_elsewhere: set[str]) -> Choices:
    options = request.options_of("Triton", _OPTIONS)
    if request.is_configured:
        options = {name: request.constants[name] for name in TUNED_OPTIONS if name in request.constants} | options
    known = {name for name, named in request.names.items() if named.kind == "constant"}
    known |= {*request.constants, *options, *chosen_elsewhere}
    bound = bind(request, kernel.fn, [each.name for each in kernel.params if each.has_default or each.name in known])
    for declared in kernel.params:
        if declared.is_constexpr and declared.name in bound:
            bound[declared.name] = bound[declared.name].as_constant()
    values = values_by_name(request, [name for name in kernel.arg_names if name not in bound])
    values |= {name: passed.constant for name, passed in bound.items() if passed.kind == "constant"}
    for name in chosen_elsewhere.intersection(request.constants, bound) if request.is_configured else ():
        if values.get(name) != request.constants[name]:
            request.refuse(
                f"the config sets {name} to {request.constants[name]}, but `entry` passes `{bound[name].text}`",
                bound[name].where,
            )
    # The launcher gives a keyword argument to the parameter and to the option of that name alike.
    for name in _OPTIONS:
        is_keyword = name not in bound or bound[name].keyword
        if (
            name in values
            and (is_keyword or name in options)
            and options.setdefault(name, values[name]) != values[name]
        ):
            request.refuse(
                f"option {name} is {options[name]}, but parameter {name} of {request.function} is given "
                f"{values[name]}, and Triton has one value for both: make them agree, or give only the option",
                request.options[name].where,
            )
    warps = options.get("num_warps", 1)
    if not isinstance(warps, int) or warps.bit_count() != 1:
        where = request.options["num_warps"].where if "num_warps" in request.options else ""
        request.refuse(f"option num_warps is {warps}, but it must be a power of two", where)
    values = {name: as_constexpr(request, value) for name, value in values.items()}
    for declared in kernel.params:
        if declared.has_default and declared.name not in {*bound, *chosen_elsewhere}:
            values.setdefault(declared.name, declared.default)
    return Choices(kernel, bound, values, options, absences(request, kernel.arg_names, bound))


def _new_run(choices: Choices, answers: list[bool] | None = None) -> SymbolicRun:
    return SymbolicRun(choices.bound, choices.options | choices.values, answers)


def _is_open(choices: Choices, name: str) -> bool:
    """Whether it is a parameter that has no value yet."""
    return name in choices.kernel.arg_names and name not in choices.bound and name not in choices.values


def _follow_autotune(request: Request, choices: Choices, configs: list[Any]) -> list[Any]:
    """Gives the configs that the contract may stand for: those that agree with it, or else all of them."""

    defaults = defaults_among(choices.kernel, configs)

    def disagreements(config: Any, given: dict[str, Any]) -> int:
        return sum(name in given and given[name] != value for name, value in (defaults | config.all_kwargs()).items())

    given = choices.values | (choices.options if request.is_configured else {})
    agreeing = [config for config in configs if not disagreements(config, given)] or configs
    plain = {"num_warps": CUDAOptions.num_warps, "num_stages": CUDAOptions.num_stages}
    nearest = min(
        agreeing,
        key=lambda config: [disagreements(config, given) for given in (choices.values, choices.options, plain)],
    )
    if nearest.ir_override:
        request.refuse(
            f"a config of {request.function} replaces its code with {nearest.ir_override}: "
            "remove `ir_override`, or make that PTX the kernel's `source`"
        )
    for name, value in nearest.all_kwargs().items():
        if name in _PASSED_ON:
            choices.options.setdefault(name, value)
        if name in (*_PASSED_ON, "num_ctas") and _is_open(choices, name):
            choices.values[name] = choices.options.get(name, 1)
    for declared in choices.kernel.params:
        if _is_open(choices, declared.name) and any(declared.name in config.kwargs for config in agreeing):
            found = [config.kwargs.get(declared.name, declared.default) for config in agreeing]
            if any(value != found[0] for value in found):
                _refuse_choice(request, declared.name, "@triton.autotune", "by timing its configs")
            _settle(request, choices, declared.name, found[0], "@triton.autotune")
    return agreeing


def _follow_pruning(source: Source, request: Request, choices: Choices, tuner: Any, own: list[Any]) -> None:
    """A config that `early_config_prune` drops for a call may be wrong for it, so its variant refuses that call."""

    def keeps_it(run: SymbolicRun) -> bool:
        by_position = {name: run[name] for name, passed in run.bound.items() if not passed.keyword}
        chosen = {name for config in tuner.configs for name in config.all_kwargs()}
        by_name = {name: run[name] for name in run if name not in by_position and name not in chosen}
        # A contract does not say how the wrapper passed each argument, so they are all offered both ways.
        kept = tuner.early_config_prune(copy.deepcopy(tuner.configs), by_position | by_name, **by_position, **by_name)
        return any(config.all_kwargs() == mine.all_kwargs() for config in kept for mine in own)

    outcomes = Outcomes(lambda answers: _new_run(choices, answers), keeps_it)
    if outcomes.failure:
        request.refuse(
            f"`early_config_prune` of {request.function} drops configs in a way that a launch cannot check: list those "
            f"to build in `constants` and `options`, and say in `requires` which calls each is right for\n"
            f"{source.explain(outcomes.failure)}"
        )
    if (condition := outcomes.condition_for_exactly(True)) is not True:
        choices.assumptions.append(Assumption(text_of(condition), "`early_config_prune` keeps this config only then"))


def _follow_heuristic(
    source: Source, request: Request, choices: Choices, name: str, heuristic: Callable[[Any], object]
) -> None:
    outcomes = Outcomes(lambda answers: _new_run(choices, answers), heuristic)
    if name in _PASSED_ON and name in choices.options:
        if _is_open(choices, name):
            choices.values[name] = choices.options[name]
    elif _is_open(choices, name) or name in _PASSED_ON:
        if not outcomes.is_certain:
            _refuse_choice(request, name, "@triton.heuristics", "from the arguments of each call")
        if name in _PASSED_ON:
            choices.options[name] = outcomes.results[0]
        if _is_open(choices, name):
            _settle(request, choices, name, outcomes.results[0], "@triton.heuristics")
    elif name in choices.values and (outcomes.reads_arguments or outcomes.failure):  # Else it is only a default.
        _hold_to_heuristic(source, request, choices, name, outcomes)


def _hold_to_heuristic(source: Source, request: Request, choices: Choices, name: str, outcomes: Outcomes) -> None:
    given = choices.values[name]
    if outcomes.failure:
        if name in request.names and request.names[name].kind == "constant":
            return  # A `let` of that name means that the author has taken the choice over.
        request.refuse(
            f"@triton.heuristics chooses {name} of {request.function} in a way that a launch cannot check, so "
            f"{name} = {given} might take calls that it is wrong for. To make the choice yourself, give {name} its "
            f"value in `let`, and say in `requires` which calls that value is right for\n"
            f"{source.explain(outcomes.failure)}"
        )
    condition = outcomes.condition_for(given)
    if condition is False:
        found = " or ".join(dict.fromkeys(map(repr, outcomes.results)))
        request.refuse(
            f"{name} of {request.function} is {given} in the contract, but @triton.heuristics gives {found}: "
            "give it that value, or remove the heuristic"
        )
    if condition is not True:
        relation = "<=" if outcomes.is_size else "="
        choices.assumptions.append(
            Assumption(str(condition), f"@triton.heuristics gives {name} {relation} {given} only then")
        )


def _settle(request: Request, choices: Choices, name: str, value: object, decorator: str) -> None:
    """Takes a decorator's value, unless it replaces an integer default, which the grid may have been written for."""
    declared = choices.kernel.params[choices.kernel.arg_names.index(name)]
    if type(value) is int and name not in _PASSED_ON and declared.has_default and declared.default not in (value, None):
        _refuse_choice(request, name, decorator, f"to be {value}, in place of its default, {declared.default}")
    choices.values[name] = value


def _refuse_choice(request: Request, name: str, decorator: str, how: str) -> NoReturn:
    way = "set it in `options`" if name in _OPTIONS else "give it a value in `constants` or `entry`"
    request.refuse(
        f"{decorator} chooses {name} of {request.function} {how}, but the contract does not: "
        f"{way}, and say in `requires` which calls that value is right for"
    )
