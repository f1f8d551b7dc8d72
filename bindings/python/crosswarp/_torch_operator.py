"""One kernel as a PyTorch operator: its schema, its implementation, and its fake implementation."""

from __future__ import annotations

import itertools
import keyword
import operator
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from crosswarp import _native
from crosswarp._dtypes import LIBRARY_NAMES, NAMES
from crosswarp._errors import ContractError, refusal
from crosswarp._parameters import IN, OUT, SCALAR, parameters_of
from crosswarp._torch_fitting import call_fitted

TORCH_DTYPES = {dlpack: getattr(torch, name) for dlpack, name in LIBRARY_NAMES.items() if hasattr(torch, name)}
_DLPACK_DTYPES = {dtype: dlpack for dlpack, dtype in TORCH_DTYPES.items()}

# To the C header's CW_SYMBOL_ questions, in order. Making a bool or an int of a SymInt is what guards it.
_ANSWERS = (
    *(operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, torch.sym_min, torch.sym_max),
    lambda a, b: bool(a < b),
    lambda a, b: bool(a == b),
    lambda a, _: int(a),
    lambda a, b: statically_known_true(a == b),
)


class Operator:
    """`inputs` and `results` are the kernel's parameters, by index, in the schema's order.

    `statistics` are outputs that only the backward wants. They are results if it `saves`, and else are left out.
    """

    def __init__(
        self, package_name: str, kernel: _native.Kernel, statistics: Collection[str] = (), *, saves: bool = False
    ) -> None:
        self.name = kernel.__name__ + "_for_backward" * saves
        self.title = f"{package_name}.{kernel.__name__}"
        self.parameters = parameters_of(kernel)
        self._kernel = kernel
        self.inputs = [index for index, parameter in enumerate(self.parameters) if parameter.mode != OUT]
        self.results: list[int] = []
        outputs = [index for index, parameter in enumerate(self.parameters) if parameter.mode == OUT]
        for index in outputs:
            parameter = self.parameters[index]
            if parameter.name not in statistics:
                is_result = parameter.default is not None and self.can_allocate(index)
                (self.results if is_result else self.inputs).append(index)
            elif saves:
                self.results.append(index)
        self.mutated = [index for index in self.inputs if self.parameters[index].mode not in (SCALAR, IN)]
        self.input_names = self.names(self.inputs)
        self._defaults = [self.default(index) for index in self.inputs]
        # In a schema, no required argument may follow one with a default.
        self._last_required = max((place for place, default in enumerate(self._defaults) if default is ...), default=-1)
        self._returned = [outputs.index(index) for index in self.results]
        self._contiguous = [place for place, index in enumerate(self.inputs) if self.parameters[index].is_contiguous]
        self.written = [self.inputs.index(index) for index in self.mutated]  # By their places in the schema.
        self.dtype_rows = list(
            dict.fromkeys(zip(*([it[0] for it in parameter.wanted] for parameter in self.parameters)))
        )
        self._has_one_output = len(outputs) == 1
        # A graph may have been traced in another process, so every launch must give the results that tracing would.
        self._outputs_may_vary = _native.outputs_may_vary(kernel)

    def names(self, indexes: list[int]) -> list[str]:
        return [self.parameters[index].name for index in indexes]

    def is_tensor(self, index: int) -> bool:
        return self.parameters[index].mode != SCALAR

    def is_output(self, index: int) -> bool:
        return self.parameters[index].mode == OUT

    def default(self, index: int) -> Any:
        """An ellipsis if there is none."""
        value = self.parameters[index].default
        if value is ... or value is None:
            return value
        return {"bool": bool, "float": float, "SymInt": int}.get(self._type(index), type(value))(value)

    def schema(self) -> str:
        arguments = [
            f"{self._type(index)} {_spelled(self.input_names[place])}"
            + f"={self._defaults[place]!r}" * (place > self._last_required)
            for place, index in enumerate(self.inputs)
        ]
        returns = ", ".join(f"Tensor {_spelled(name)}" for name in self.names(self.results))
        return f"({', '.join(arguments)}) -> ({returns})"

    def shortcut(
        self, fallback: Callable[..., Any], *, is_dispatched: bool, skipped: int = 0, casts: bool = False
    ) -> Callable[..., Any]:
        """A native function that launches a call which PyTorch would add nothing to, and gives others to `fallback`."""
        schema = [
            (index, _spelled(self.input_names[place]), self._type(index), place <= self._last_required)
            for place, index in enumerate(self.inputs)
        ]
        contiguous = sum(1 << self.inputs[place] for place in self._contiguous)
        dtypes = self.dtype_rows if casts else []
        return _native.shortcut(
            self._kernel,
            schema,
            self.results,
            self._outputs_may_vary,
            contiguous,
            dtypes,
            is_dispatched,
            skipped,
            fallback,
        )

    def launch(self, *arguments: Any) -> Any:
        return call_fitted(self._launch, arguments, self._contiguous, self.written)

    def _launch(self, arguments: tuple[Any, ...]) -> Any:
        wanted = dict.fromkeys(self.names(self.results), ...)
        outputs = self._kernel(**dict(zip(self.input_names, arguments)), **wanted)
        results = [outputs if self._has_one_output else outputs[place] for place in self._returned]
        if self._outputs_may_vary:
            self._check_as_traced(arguments, results)
        return packed(results)

    def with_defaults(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """The dispatcher leaves out last arguments that have their defaults."""
        return *arguments, *self._defaults[len(arguments) :]

    def fake(self, *arguments: Any) -> Any:
        # Inductor would give each its own copy, and lose what is written through one.
        written = [place for place in self.written if place < len(arguments) and arguments[place] is not None]
        for first, second in itertools.combinations(written, 2):
            if arguments[first] is arguments[second]:
                name, other = self.input_names[second], self.input_names[first]
                raise refusal(self.title, f"{name} is the same tensor as {other}, but traced code writes both", name)
        like: Any = next((value for value in arguments if isinstance(value, torch.Tensor)), None)
        return packed([like.new_empty(shape, dtype=dtype) for dtype, shape in self._infer(arguments)])

    def _infer(self, arguments: tuple[Any, ...]) -> list[tuple[torch.dtype, list[Any]]]:
        """Each result's dtype and shape."""
        described: list[Any] = [...] * len(self.parameters)
        device = 0, 0  # As DLPack has it.
        for index, name, value in zip(self.inputs, self.input_names, arguments):
            described[index] = float(value) if isinstance(value, torch.SymFloat) else value
            if isinstance(value, torch.SymBool):
                described[index] = bool(value)
            elif isinstance(value, torch.Tensor):
                if value.dtype not in _DLPACK_DTYPES:
                    raise refusal(self.title, f"{name} has dtype {value.dtype}, which no kernel takes", name)
                described[index] = _DLPACK_DTYPES[value.dtype], tuple(value.shape), value.stride()
                device = (2, value.device.index) if value.is_cuda else (int(value.is_cpu), 0)
        results = _native.infer(self._kernel, described, self.results, device, _ANSWERS, True)
        return [(TORCH_DTYPES[dtype], shape) for dtype, shape in results]

    def _check_as_traced(self, arguments: tuple[Any, ...], results: list[torch.Tensor]) -> None:
        try:
            traced = self._infer(arguments)
        except ContractError:  # So no compiled code makes this call.
            return
        for name, result, (dtype, shape) in zip(self.names(self.results), results, traced):
            if (result.dtype, list(result.shape)) != (dtype, shape):
                raise refusal(
                    self.title,
                    f"{name} is {result.dtype}{list(result.shape)}, but traced code expects {dtype}{shape}, from an "
                    "earlier variant that cannot run here; give that one a `requires`, or call the kernel directly",
                    name,
                )

    def can_allocate(self, output: int) -> bool:
        parameter = self.parameters[output]
        has_device = any(self.is_tensor(index) and not self.parameters[index].optional for index in self.inputs)
        return has_device and all(inferable for *_, inferable in parameter.wanted)

    def _type(self, index: int) -> str:
        parameter = self.parameters[index]
        if self.is_tensor(index):
            return "Tensor" + f"(a{index}!)" * (index in self.mutated) + "?" * parameter.optional
        dtypes = {NAMES[dtype] for dtype, *_ in parameter.wanted}
        types = {"bool" if dtype == "bool" else "float" if "f" in dtype else "SymInt" for dtype in dtypes}
        return types.pop() if len(types) == 1 else "Scalar"


def _spelled(name: str) -> str:
    """PyTorch makes Python signatures from schemas, and passes their arguments to methods by name."""
    return f"{name}_" if keyword.iskeyword(name) or name == "self" else name


def packed(results: list[torch.Tensor]) -> Any:
    return tuple(results) if len(results) > 1 else results[0] if results else None
