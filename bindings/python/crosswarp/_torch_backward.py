"""One operator as another's backward, with parameters matched by name."""

from __future__ import annotations

from typing import Any, NamedTuple, NoReturn

import torch

from crosswarp._errors import ContractError
from crosswarp._torch_operator import TORCH_DTYPES, Operator


class _Like(NamedTuple):
    shape: torch.Size
    dtype: torch.dtype
    device: torch.device


def statistics_of(forward: Operator, backward: Operator) -> list[str]:
    """The forward's outputs that default to None, and that its backward takes."""
    return [
        parameter.name
        for index, parameter in enumerate(forward.parameters)
        if forward.is_output(index) and parameter.default is None and parameter.name in backward.input_names
    ]


class Backward:
    """`forward` is the operator that has the statistics among its results. Autograd sees all its outputs: the results,
    and then each tensor that it mutates. So a gradient that reaches one which the backward does not take is noticed."""

    def __init__(self, forward: Operator, statistics: list[str], backward: Operator, operators: Any) -> None:
        self.forward = forward
        self._backward = backward
        self._operators = operators
        self._results = forward.names(forward.results)
        self._outputs = self._results + forward.names(forward.mutated)
        tensors = [name for index, name in zip(forward.inputs, forward.input_names) if forward.is_tensor(index)]
        self._outgoing = {f"grad_{name}": name for name in tensors}
        self._incoming = [f"grad_{name}" for name in self._outputs]
        # A gradient that the backward writes into a tensor that it is given, and that does not come in through that.
        self._started = {
            name: index
            for index, name in zip(backward.mutated, backward.names(backward.mutated))
            if name in self._outgoing and (name not in self._incoming or backward.is_output(index))
        }
        self._taken = set(backward.input_names) - self._started.keys()
        self.constant = {name for name in self._outputs if f"grad_{name}" not in self._taken} - set(statistics)
        self._check()

    def overload(self) -> Any:
        return getattr(self._operators, self.forward.name).default

    def save(self, ctx: Any, inputs: tuple[Any, ...], output: Any) -> tuple[Any, ...]:
        """Gives the outputs."""
        values = {**dict(zip(self.forward.input_names, inputs)), **dict(zip(self._results, unpacked(output)))}
        kept = {name: value for name, value in values.items() if name in self._taken}
        ctx.tensor_names = [name for name, value in kept.items() if isinstance(value, torch.Tensor)]
        ctx.save_for_backward(*(kept.pop(name) for name in ctx.tensor_names))
        ctx.others = kept
        tensors = {f"grad_{name}": value for name, value in values.items() if isinstance(value, torch.Tensor)}
        ctx.like = {name: _Like(it.shape, it.dtype, it.device) for name, it in tensors.items()}
        ctx.set_materialize_grads(False)
        return tuple(values[name] for name in self._outputs)

    def run(self, ctx: Any, *gradients: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        backward = self._backward
        needs = dict(zip(self.forward.input_names, ctx.needs_input_grad[1:]))  # After the dispatch keys.
        values = {
            **{name: backward.default(i) for i, name in zip(backward.inputs, backward.input_names)},
            **{name: self._arrived(ctx, name, gradient) for name, gradient in zip(self._incoming, gradients)},
            **dict(zip(ctx.tensor_names, ctx.saved_tensors)),
            **ctx.others,
        }
        for name in backward.names(backward.mutated):
            if name in self._started:
                is_wanted = needs[self._outgoing[name]] or not backward.parameters[self._started[name]].optional
                values[name] = self._zeros(name, ctx.like[name], values) if is_wanted and name in ctx.like else None
            elif values[name] is not None:  # Autograd and the program may still want it.
                values[name] = values[name].clone(memory_format=torch.contiguous_format)
        output = getattr(self._operators, backward.name)(*(values[name] for name in backward.input_names))
        found = {name: values[name] for name in backward.names(backward.mutated)}
        found.update(zip(backward.names(backward.results), unpacked(output)))
        # What an `out` tensor held before has no effect.
        found.update(
            {f"grad_{self.forward.parameters[i].name}": None for i in self.forward.mutated if self.forward.is_output(i)}
        )
        for name, needed in needs.items():
            if needed and f"grad_{name}" not in found:
                self._refuse(f"{name} requires grad, but it has no output grad_{name}")
        return tuple(found[f"grad_{name}"] if needed else None for name, needed in needs.items())

    def _arrived(self, ctx: Any, name: str, gradient: torch.Tensor | None) -> torch.Tensor | None:
        if gradient is not None and name not in self._taken:
            self._refuse(f"a gradient has reached {name[5:]} as the forward wrote it, but it has no input {name}")
        if gradient is not None or name not in self._taken or name not in ctx.like:
            return gradient
        return torch.zeros(ctx.like[name].shape, dtype=ctx.like[name].dtype, device=ctx.like[name].device)

    def _zeros(self, name: str, like: _Like, values: dict[str, Any]) -> torch.Tensor:
        """It has its input's dtype, unless the variants that take the other tensors want another."""
        backward = self._backward
        others = [(i, values[it]) for i, it in zip(backward.inputs, backward.input_names) if it in self._taken]
        given = [(i, value.dtype) for i, value in others if isinstance(value, torch.Tensor)]
        rows = [row for row in backward.dtype_rows if all(TORCH_DTYPES.get(row[i]) == dtype for i, dtype in given)]
        taken = [TORCH_DTYPES[row[self._started[name]]] for row in rows] or [like.dtype]
        return torch.zeros(like.shape, dtype=like.dtype if like.dtype in taken else taken[0], device=like.device)

    def _check(self) -> None:
        forward, backward = self.forward, self._backward
        for index, name in zip(forward.results, self._results):
            if not forward.can_allocate(index):
                self._refuse(f"it takes {name}, which cannot be allocated from the inputs of the forward")
        is_tensor = {parameter.name: forward.is_tensor(i) for i, parameter in enumerate(forward.parameters)}
        is_tensor.update(dict.fromkeys(self._incoming, True))
        for index, name in zip(backward.inputs, backward.input_names):
            if name not in is_tensor and name not in self._started and backward.default(index) is ...:
                self._refuse(f"its input {name} must have a default, or be one of {', '.join(is_tensor)}")
            if name in is_tensor and is_tensor[name] != backward.is_tensor(index):
                self._refuse(f"its input {name} must be a {'tensor' if is_tensor[name] else 'scalar'}")
        outgoing = ", ".join(self._outgoing)
        for name in backward.names(backward.results):
            if name not in self._outgoing:
                self._refuse(f"its output {name} must be one of {outgoing}")
        gives = self._outgoing.keys() & backward.names(backward.results + backward.mutated)
        if not gives or not self._taken & set(self._incoming):
            self._refuse(f"it must take one of {', '.join(self._incoming)}, and give one of {outgoing}")

    def _refuse(self, reason: str) -> NoReturn:
        forward = self.forward.title.rpartition(".")[2]
        error = ContractError(f"{self._backward.title}, as the backward of {forward}: {reason}")
        error.kernel = self._backward.title
        raise error


def unpacked(output: Any) -> tuple[torch.Tensor, ...]:
    return (output,) if isinstance(output, torch.Tensor) else tuple(output or ())
