"""From a wrapper and its examples to the files of a project."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..algebra import Expr, Inexpressible
from ..protocol import Refusal
from ..triton_configs import layers_of, settings_of
from .kernels import Examiner, find_kernels
from .operator_tables import OperatorWriter, Overload
from .project import Project
from .record import Trace
from .sizes import Assumptions, name_sizes
from .tracing import Failure, Sizes, respelled, trace
from .wrapper import Wrapper

# A wrapper that asks for the capability is traced for each of these. The CPU device has the first.
_CAPABILITIES = (80, 86, 87, 89, 90, 100, 103, 110, 120, 121)


def export(
    function: Any,
    examples: Sequence[Sequence[Any]],
    name: str | None,
    folder: Path,
    before: str | None,
    copy_of: Callable[[Any], str],
) -> dict[str, str]:
    """Gives each file's text. `before` is that of the folder's crosswarp.toml. Raises a Refusal."""
    wrapper, examiner = Wrapper(function, examples, name), Examiner()
    find_kernels()
    overloads = []
    for number, example in enumerate(wrapper.examples, 1):
        try:
            overloads += _with_inference(wrapper, example, examiner)
        except Refusal as refusal:
            raise Refusal(f"{refusal}\n  while exporting {wrapper.name}, with example {number}") from None
    project = Project(folder, wrapper.name, copy_of)
    try:
        operators = OperatorWriter(wrapper, overloads, project.name_of).write()
    except (Refusal, Inexpressible) as refusal:
        raise Refusal(f"{refusal}\n  while exporting {wrapper.name}") from None
    return {**project.files, "crosswarp.toml": project.text(before, operators)}


def _with_inference(wrapper: Wrapper, example: dict[str, Any], examiner: Examiner) -> list[Overload]:
    """A forward may ask whether a gradient is wanted, and do something else if none is."""

    def forward(own: Wrapper, overload: Overload) -> str:
        return repr(trace(own, example, Sizes(), min(overload.capabilities, default=_CAPABILITIES[0])).forward)

    training, untrained = _overloads(wrapper, example, examiner), copy.copy(wrapper)
    untrained.trained = set()
    if all(forward(wrapper, it) == forward(untrained, it) for it in training):
        return training
    trained = [replace(it, trains=True) for it in training if it.trace.has_function]
    return trained + _overloads(untrained, example, examiner)


def _overloads(wrapper: Wrapper, example: dict[str, Any], examiner: Examiner) -> list[Overload]:
    """One for each distinct way that the wrapper takes on some GPU."""
    found: dict[str, Overload] = {}
    failures = []
    for capability in _CAPABILITIES:
        try:
            first = trace(wrapper, example, Sizes(), capability)
        except Failure as failure:
            if not failure.has_asked_capability:
                raise
            failures.append(failure)
            continue
        if (key := repr(first)) not in found:
            found[key] = _refined(wrapper, example, first, examiner, capability)
        found[key].capabilities.append(capability)
        if not first.has_asked_capability:
            break
    if not found:
        raise failures[0]
    overloads = list(found.values())
    if len(overloads) == 1 and not failures:
        overloads[0].capabilities.clear()
    return overloads


def _refined(wrapper: Wrapper, example: dict[str, Any], first: Trace, examiner: Examiner, capability: int) -> Overload:
    """Traces again, with one name for the sizes that must be equal."""
    facts = [examiner.facts_of(first, launch, capability) for launch in first.launches]
    assumptions = Assumptions(first, facts)
    names = copy.deepcopy(wrapper.names)
    for launch, its in zip(first.launches, facts):
        # The build gives a parameter that `entry` leaves out whatever has its name.
        left_out = set(layers_of(its.kernel)[1].arg_names) - launch.arguments.keys()
        for name in {*left_out, *launch.heuristics, *(name for row in settings_of(its.kernel) for name in row)}:
            names.take(name)
    for name in (*first.forward.results, *first.lets):
        names.take(str(name))
    sizes = name_sizes(first, assumptions, names)
    second = trace(wrapper, example, sizes, capability)
    named = {str(it): it for it in second.values}
    named |= {old: named[new] for old, new in sizes.renamed.items()}
    conditions = [respelled(assumptions.now(it), named) for it in assumptions.conditions]
    second.forward.conditions += [it for it in conditions if isinstance(it, Expr)]
    return Overload(second, {id(it): examiner.facts_of(second, it, capability) for it in second.launches}, [])
