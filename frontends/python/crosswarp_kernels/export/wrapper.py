"""The function to export, its parameters, and its examples as plain descriptions."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..protocol import Refusal
from .environment import function_of
from .gradients import takes_context
from .names import Names
from .tensor import DTYPES

_BIND = "No signature can hold that, so bind it beforehand, as with functools.partial"


@dataclass(frozen=True)
class Example:
    """Of a tensor."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # None if it is contiguous.
    requires_grad: bool
    attributes: tuple[str, ...]


@dataclass
class Parameter:
    name: str  # In the contract.
    python: inspect.Parameter
    kind: type  # Example, bool, int or float.
    is_optional: bool


class Wrapper:
    def __init__(self, function: Any, examples: Sequence[Sequence[Any]], name: str | None) -> None:
        self._bound: tuple[Any, ...] = ()
        self._keywords: dict[str, Any] = {}
        while isinstance(function, functools.partial):
            self._bound, self._keywords = (*function.args, *self._bound), function.keywords | self._keywords
            function = function.func
        self._autograd = function_of(function)
        self._function = self._autograd or function
        name = name or str(getattr(self._function, "__name__", None) or getattr(self._function, "_name", ""))
        if not callable(function):
            raise TypeError(f"export takes a function or a torch.autograd.Function, but got {function!r}")
        if not (name.isidentifier() and name.isascii()):
            raise TypeError(f"an operator cannot be called {name!r}: give export a `name`")
        if (
            isinstance(examples, torch.Tensor)
            or not examples
            or not all(isinstance(it, (tuple, list)) for it in examples)
        ):
            raise TypeError("export takes a list of examples, each a tuple of arguments, as in [(x, weight)]")
        self.name: str = name
        self.names = Names()
        self.parameters: list[Parameter] = []
        self.examples: list[dict[str, Any]] = [{} for _ in examples]
        self._read(examples)
        # Every overload must give the same gradients. If an example names none, it stands for all.
        named = [
            {name for name, it in example.items() if getattr(it, "requires_grad", False)} for example in self.examples
        ]
        self.trained = set().union(*named) if all(named) else {it.name for it in self.parameters}

    def call(self, arguments: dict[str, Any]) -> Any:
        positional = [arguments[it.name] for it in self.parameters if it.python.kind <= it.python.VAR_POSITIONAL]
        named = {it.python.name: arguments[it.name] for it in self.parameters[len(positional) :]}
        return (self._autograd.apply if self._autograd else self._function)(
            *self._bound, *positional, **self._keywords, **named
        )

    def _read(self, examples: Sequence[Sequence[Any]]) -> None:
        first = [None] * bool(self._autograd and takes_context(self._autograd))
        own = self._autograd.forward if self._autograd else getattr(self._function, "_init_fn", self._function)
        declared = [
            it for it in list(inspect.signature(own).parameters.values())[len(first) :] if it.kind != it.VAR_KEYWORD
        ]
        longest = max(map(len, examples))
        if starred := next((it for it in declared if it.kind == it.VAR_POSITIONAL), None):
            at = declared.index(starred)
            declared[at : at + 1] = [
                starred.replace(name=f"{starred.name}{i}") for i in range(longest + len(self._bound) - at)
            ]
        is_by_name = False
        free: list[inspect.Parameter] = []
        for it in declared[len(self._bound) :]:
            is_by_name |= it.name in self._keywords
            free += [it.replace(kind=it.KEYWORD_ONLY) if is_by_name else it] * (it.name not in self._keywords)
        if longest > len(free):
            raise Refusal(f"{self.name}: an example has {longest} arguments, but it takes {len(free)}")
        is_by_name = False
        for place, parameter in enumerate(free):
            values = [example[place] if place < len(example) else parameter.default for example in examples]
            if any(it is parameter.empty for it in values):
                raise Refusal(f"{self.name}: an example does not give {parameter.name}, which has no default")
            if place >= longest and type(parameter.default) not in (bool, int, float):
                is_by_name = True  # It keeps its default.
            else:
                self._add(parameter.replace(kind=parameter.KEYWORD_ONLY) if is_by_name else parameter, values)
        if not any(it.kind is Example for it in self.parameters):
            raise Refusal(f"{self.name}: it is given no tensor, so a call would have no device")

    def _add(self, parameter: inspect.Parameter, values: list[Any]) -> None:
        name = self.names.new(parameter.name)
        kinds = {Example if value is None or isinstance(value, torch.Tensor) else type(value) for value in values}
        kinds = {float} if kinds == {int, float} else kinds
        if len(kinds) > 1 or not kinds <= {Example, bool, int, float}:
            found = " and ".join(sorted({"None" if it is None else f"a {type(it).__name__}" for it in values}))
            raise Refusal(f"{self.name}: the examples give {parameter.name} as {found}. {_BIND}")
        kind: Any = kinds.pop()
        self.parameters.append(Parameter(name, parameter, kind, any(it is None for it in values)))
        for example, value in zip(self.examples, values):
            example[name] = value if value is None else self._described(value, name) if kind is Example else kind(value)

    def _described(self, tensor: torch.Tensor, name: str) -> Example:
        if tensor.dtype not in DTYPES or tensor.layout != torch.strided:
            raise Refusal(
                f"{self.name}: {name} is a tensor of {tensor.dtype} and {tensor.layout}, which Triton does not take"
            )
        if tensor.numel() == 0:
            raise Refusal(f"{self.name}: {name} is empty in an example, which would show nothing of its layout")
        strides = None if tensor.is_contiguous() else tuple(tensor.stride())
        return Example(DTYPES[tensor.dtype], tuple(tensor.shape), strides, tensor.requires_grad, tuple(vars(tensor)))
