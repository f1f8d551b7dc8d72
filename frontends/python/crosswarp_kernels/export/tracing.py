"""Traces one example, in a child process.

A wrapper may keep what it is given, in a cache or a global. In a child, that and all the patches end with the trace.
"""

from __future__ import annotations

import os
import pickle
import sys
import traceback
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from .. import algebra
from ..algebra import Expr, Value, apply
from ..protocol import Refusal
from . import environment
from .gradients import check_fresh, trace_backward
from .names import Names
from .record import Shape, Trace, View, inverse
from .tensor import Traced
from .tracer import Unexportable, at_place, start, tracer, users_place
from .wrapper import Example, Wrapper


class Failure(Refusal):
    """The wrapper itself raised an exception."""

    has_asked_capability = False


@dataclass
class Sizes:
    """What is known of the sizes from an earlier trace, in which each axis had a name of its own."""

    known: dict[str, Value] = field(default_factory=dict)  # By such a name. Each is written in the earlier names.
    renamed: dict[str, str] = field(default_factory=dict)


def trace(wrapper: Wrapper, example: dict[str, Any], sizes: Sizes, capability: int) -> Trace:
    outcome = _in_child(lambda: _outcome(wrapper, example, sizes, capability))
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome  # type: ignore[no-any-return]


def _in_child(action: Callable[[], object]) -> Any:
    sys.stdout.flush()
    sys.stderr.flush()
    reading, writing = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of other threads, none of whose locks the child takes.
        child = os.fork()
    if child == 0:
        try:
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump(action(), pipe)
            sys.stdout.flush()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            answer = pipe.read()
    except BaseException:
        os.kill(child, 9)
        raise
    finally:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return pickle.loads(answer) if answer else Refusal(f"the process that traced it ended with status {status}")


def _outcome(wrapper: Wrapper, example: dict[str, Any], sizes: Sizes, capability: int) -> Trace | Refusal:
    made = start(capability).trace
    try:
        tracer().tape = [] if torch.is_grad_enabled() else None
        arguments = _arguments(wrapper, example, sizes)
        environment.prepare()
        with environment.Mode(), environment.refusing_random_numbers():
            results = _results(wrapper, wrapper.call(arguments))
            check_fresh(results.values())
            made.forward.results = {name: it.traced for name, it in results.items()}
            trace_backward({name: it for name, it in arguments.items() if isinstance(it, Traced)}, results)
    except Unexportable as refusal:
        return Refusal(str(refusal))
    except Exception as error:
        place = users_place(reversed(list(traceback.walk_tb(error.__traceback__))))
        failure = Failure(at_place(place, f"{type(error).__name__}: {error}"))
        failure.has_asked_capability = made.has_asked_capability
        return failure
    return made


def _arguments(wrapper: Wrapper, example: dict[str, Any], sizes: Sizes) -> dict[str, Any]:
    trace, arguments = tracer().trace, dict(example)
    tensors = {name: it for name, it in example.items() if isinstance(it, Example)}
    for name, value in example.items():
        if type(value) is bool:  # Code may ask whether it `is True`, which no symbol could see.
            trace.scalars[name] = algebra.name(name, bool)
            tracer().require(trace.scalars[name] if value else apply("not", trace.scalars[name]))
        elif isinstance(value, (int, float)):
            trace.scalars[name] = tracer().symbol(name, value, is_size=False)
            arguments[name] = tracer().made(trace.scalars[name])
    axes = {f"{name}.shape[{axis}]": size for name, it in tensors.items() for axis, size in enumerate(it.shape)}
    free = {
        name: tracer().symbol(sizes.renamed.get(name, name), size)
        for name, size in axes.items()
        if name not in sizes.known
    }
    named: dict[str, Value] = {**trace.scalars, **free}
    named |= {name: respelled(value, named) for name, value in sizes.known.items()}
    for name, it in tensors.items():
        trace.forward.given[name] = _laid_out(
            wrapper.names, name, it, tuple(named[f"{name}.shape[{axis}]"] for axis in range(len(it.shape)))
        )
        arguments[name] = Traced.of(trace.forward.given[name])
        arguments[name].attributes = it.attributes
        is_trained = name in wrapper.trained and arguments[name].is_floating_point()
        arguments[name].requires_grad = tracer().tape is not None and is_trained
    return arguments


def respelled(value: Value, named: Mapping[str, Value]) -> Value:
    return algebra.substituted(value, {it: named[str(it)] for it in algebra.names_in(value)})


def _laid_out(names: Names, name: str, example: Example, shape: Shape) -> View:
    """A stride is 0, 1 or the extent of the axes within it if it is so in the example. Any other is a symbol."""
    if example.strides is None:
        return tracer().allocate(example.dtype, shape)
    given = example.strides
    order = sorted(range(len(shape)), key=lambda axis: (-given[axis], example.shape[axis] == 1))
    strides: list[Value] = [0] * len(shape)
    extent: Value = 1
    for axis in reversed(order):
        if given[axis] == tracer().example(extent) or given[axis] == 0:
            strides[axis] = extent if given[axis] else 0
        else:
            strides[axis] = symbol = tracer().symbol(names.new(f"{name}_stride{axis}"), given[axis], is_size=False)
            assert isinstance(symbol, Expr)
            tracer().trace.lets[symbol] = name, axis
            tracer().require(apply(">", symbol, 0))
        extent = apply("*", strides[axis], shape[axis]) if given[axis] else extent
    gapped = tracer().allocate(example.dtype, shape, strides=tuple(strides))
    if gapped.dense_order is None:
        return gapped
    return tracer().allocate(example.dtype, tuple(shape[axis] for axis in order)).permuted(inverse(order))


def _results(wrapper: Wrapper, returned: Any) -> dict[str, Traced]:
    items = [it for it in (returned if isinstance(returned, (tuple, list)) else [returned]) if it is not None]
    if other := next((type(it) for it in items if not isinstance(it, Traced)), None):
        kind = "number" if other.__name__ == "Number" else other.__name__
        raise Unexportable(f"it returns a {kind}, but an operator's results are tensors that it has written")
    stem = "result" if any(it.name == "y" for it in wrapper.parameters) else "y"
    return {wrapper.names.new(stem + str(place) * (len(items) > 1)): it for place, it in enumerate(items)}
