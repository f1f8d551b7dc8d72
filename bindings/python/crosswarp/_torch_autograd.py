"""An operator's kernel for PyTorch's Autograd key, where gradients and tangents can still be seen.

Every operator has one. Below that key, torch.func has unwrapped the tensors and compiled code has detached them, so
the launch could not tell that it drops a derivative.
"""

from __future__ import annotations

import functools
from typing import Any, NoReturn

import torch

from crosswarp import _torch_private as private
from crosswarp._errors import refusal
from crosswarp._torch_backward import Backward, unpacked
from crosswarp._torch_fitting import can_copy_back
from crosswarp._torch_objections import tangent_objection
from crosswarp._torch_operator import Operator, packed


class NoSecondDerivative:
    """The formula of a backward kernel that has none of its own.

    torch.func.grad and create_graph=True run a backward in grad mode whether or not they differentiate it again, so
    it is refused only when they do.
    """

    def __init__(self, operator: Operator, operators: Any) -> None:
        self.forward = operator
        self.constant: set[str] = set()
        self._operators = operators

    def overload(self) -> Any:
        return getattr(self._operators, self.forward.name).default

    def save(self, ctx: Any, inputs: tuple[Any, ...], output: Any) -> tuple[Any, ...]:
        return *unpacked(output), *(inputs[place] for place in self.forward.written)

    def run(self, ctx: Any, *gradients: torch.Tensor) -> NoReturn:
        raise refusal(
            self.forward.title, "a second derivative needs its gradient, but it has no backward; register one"
        )


class Autograd:
    def __init__(self, operator: Operator, overload: Any, formula: Backward | NoSecondDerivative | None) -> None:
        self._operator = operator
        self._overload = overload
        self._any_requires_grad = private.find_any_requires_grad()
        self._formula = formula
        self._function: Any = None if formula is None else self._function_for(formula)

    def __call__(self, keys: torch.DispatchKeySet, *arguments: Any) -> Any:
        needs_gradient = torch.is_grad_enabled() and self._any_requires_grad(*arguments)
        if not needs_gradient and _only_backend_is_left(keys.raw_repr()):
            return self._operator.launch(*arguments)  # Which refuses a tangent itself.
        for name, value in zip(self._operator.input_names, arguments):
            if isinstance(value, torch.Tensor):
                self._check(name, value)
        if needs_gradient and self._formula is not None:
            return self._differentiably(self._formula, keys, self._operator.with_defaults(arguments))
        results = _redispatch(self._overload, keys, arguments)
        # The launch sees only what is inside a wrapper, but autograd has saved the wrapper.
        for place in self._operator.written:
            if place < len(arguments) and arguments[place] is not None:
                torch.autograd.graph.increment_version(arguments[place])
        return results

    def _check(self, name: str, tensor: torch.Tensor) -> None:
        objection = tangent_objection(tensor)
        if self._function is None and tensor.requires_grad and torch.is_grad_enabled():
            objection = "requires grad, but the kernel has no backward; register one, or pass its detach()"
        if objection is not None:
            raise refusal(self._operator.title, f"{name} {objection}", name)

    def _differentiably(
        self, formula: Backward | NoSecondDerivative, keys: torch.DispatchKeySet, arguments: tuple[Any, ...]
    ) -> Any:
        """The function writes copies. So autograd's own `copy_` decides what may be overwritten, before anything is."""
        operator = self._operator
        written = {operator.input_names[place]: place for place in operator.written if arguments[place] is not None}
        for name, place in written.items():
            if not can_copy_back(arguments, place, operator.written):
                problem = "overlaps itself or another tensor that is written, which is not allowed with a gradient"
                raise refusal(operator.title, f"{name} {problem}", name)
        with private.allow_single_level_function():
            values = self._function.apply(keys, *arguments)
        outputs = dict(zip(formula.forward.names(formula.forward.results + formula.forward.mutated), values))
        # A leaf goes first, since that copy is refused.
        for name, place in sorted(written.items(), key=lambda it: not _is_leaf(arguments[it[1]])):
            is_constant = name in formula.constant and not arguments[place].requires_grad
            arguments[place].copy_(outputs[name].detach() if is_constant else outputs[name])
        names = operator.names(operator.results)
        return packed([outputs[name].detach() if name in formula.constant else outputs[name] for name in names])

    def _function_for(self, formula: Backward | NoSecondDerivative) -> Any:
        def forward(ctx: Any, keys: torch.DispatchKeySet, *arguments: Any) -> Any:
            arguments = tuple(
                it.clone(memory_format=torch.contiguous_format)
                if place in self._operator.written and it is not None
                else it
                for place, it in enumerate(arguments)
            )
            if private.are_transforms_active():
                # A Function turns both off, but the transforms outside this one still have to see the operator.
                with torch.enable_grad(), private.set_forward_grad_enabled(True):
                    results = _redispatch(formula.overload(), keys, arguments)
            else:
                results = _redispatch(formula.overload(), keys, arguments)
            return formula.save(ctx, arguments, results)

        def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
            return None, *formula.run(ctx, *gradients)

        # The dispatcher calls this once for each torch.func transform, which a plain Function would do again.
        base = private.SingleLevelFunction
        members = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        return type(self._operator.name, (base,), members)


def _is_leaf(tensor: torch.Tensor) -> bool:
    base = private.base_of(tensor)
    return bool(tensor.requires_grad and (tensor if base is None else base).is_leaf)


def _redispatch(overload: Any, keys: torch.DispatchKeySet, arguments: tuple[Any, ...]) -> Any:
    with private.below_autograd():
        return overload.redispatch(keys & private.KEYS_AFTER_AUTOGRAD, *arguments)


@functools.cache
def _only_backend_is_left(raw_keys: int) -> bool:
    """Then a second trip through the dispatcher would only find the launch."""
    below = torch.DispatchKeySet.from_raw_repr(raw_keys) & private.KEYS_AFTER_AUTOGRAD
    return below.highestPriorityTypeId() in (torch.DispatchKey.CPU, torch.DispatchKey.CUDA)
