"""A kernel as a function that JAX can differentiate, by its backward. Parameters are matched as for PyTorch."""

from __future__ import annotations

import inspect
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from crosswarp._dtypes import BY_LIBRARY_NAME, LIBRARY_NAMES
from crosswarp._jax_call import ArrayType, Launcher, Values, varying_alike
from crosswarp._parameters import IN, OUT, SCALAR


class Function:
    def __init__(self, launcher: Launcher) -> None:
        self.launcher = launcher
        self.backward: Function | None = None
        self.__name__ = launcher.kernel.__name__
        self.__signature__ = _without_stream(inspect.signature(launcher.kernel))

    def __repr__(self) -> str:
        return f"<crosswarp.jax function {self.launcher.title}>"

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        results = tuple(self.apply(self.launcher.bind(positional, named)).values())
        return results if len(results) > 1 else results[0]

    def apply(self, values: Values) -> Values:
        """Gives the tensors that it writes, in order."""
        values = varying_alike(values, values)
        call = _Call(self, values)
        differentiable: Any = jax.custom_vjp(call.run)
        differentiable.defvjp(call.run_and_save, call.run_backward, symbolic_zeros=True)
        results = differentiable({name: values[name] for name in call.types})
        return {name: results[name] for name in self.launcher.written(values)}


@jax.tree_util.register_static
class _Names(frozenset[str]):
    """Passes from the forward to the backward as it is."""


class _Call:
    """It holds no array, since JAX may run its methods with other tracers."""

    def __init__(self, function: Function, values: Values) -> None:
        self._function, self._forward = function, function.launcher
        arrays = {name: it for name, it in values.items() if isinstance(it, jax.Array)}
        self.types = {name: ArrayType(it.shape, it.dtype) for name, it in arrays.items()}
        self._fixed = dict.fromkeys(values) | {name: it for name, it in values.items() if name not in arrays}

    def run(self, arrays: Values) -> Values:
        return self._forward.launch(self._fixed | arrays)

    def run_and_save(self, primals: Values) -> tuple[Values, tuple[Values, _Names]]:
        values = self._fixed | {name: it.value for name, it in primals.items()}
        # What an `out` tensor held before has no effect.
        needed = [name for name, it in primals.items() if it.perturbed and self._forward.parameters[name].mode != OUT]
        if self._function.backward is None:
            if needed:
                self._forward.refuse("is being differentiated, but the kernel has no backward", needed[0])
            return self._function.apply(values), ({}, _Names())
        taken = self._function.backward.launcher.parameters
        for name in needed:
            if f"grad_{name}" not in taken or taken[f"grad_{name}"].mode <= IN:
                self._refuse(f"{name} is being differentiated, but it has no output grad_{name}")
        statistics = [name for name, it in self._forward.parameters.items() if it.mode == OUT and it.default is None]
        results = self._function.apply(values | {it: ... for it in statistics if it in taken and values[it] is None})
        # The backward sees a tensor that the forward wrote as the forward left it.
        saved = {name: it for name, it in (values | results).items() if name in taken and isinstance(it, jax.Array)}
        return {name: results[name] for name in self._forward.written(values)}, (saved, _Names(needed))

    def run_backward(self, kept: tuple[Values, _Names], cotangents: Values) -> tuple[Values]:
        saved, needed = kept
        if self._function.backward is None or not needed:
            return (dict.fromkeys(self.types),)
        backward = self._function.backward.launcher
        # The backward of a backward may write a grad_x that is also the name of its forward's result.
        written = {f"grad_{it}" for it in self.types} & {it.name for it in backward.parameters.values() if it.mode > IN}
        given = {name: it for name, it in (self._fixed | saved).items() if name in backward.parameters.keys() - written}
        for name in self._forward.parameters:
            if f"grad_{name}" in backward.parameters and backward.parameters[f"grad_{name}"].optional:
                given.setdefault(f"grad_{name}", None)
        for name, cotangent in cotangents.items():
            parameter = backward.parameters.get(f"grad_{name}")
            is_zero = isinstance(cotangent, SymbolicZero) or cotangent.dtype == jax.dtypes.float0
            if parameter is not None and parameter.mode != OUT:
                given[parameter.name] = jnp.zeros(cotangent.shape, cotangent.dtype) if is_zero else cotangent.conj()
            elif not is_zero:
                self._refuse(f"a gradient has reached {name}, but it has no input grad_{name}; use stop_gradient")
        for name in self.types:
            parameter = backward.parameters.get(f"grad_{name}")
            is_given = given.get(f"grad_{name}") is not None
            if parameter is None or parameter.mode <= IN or is_given or (parameter.optional and name not in needed):
                continue
            is_inferred = parameter.mode == OUT and all(inferable for *_, inferable in parameter.wanted)
            given[parameter.name] = ... if is_inferred else _zeros(backward, parameter.name, self.types[name], given)
        found = self._function.backward.apply(backward.bind((), given))
        # A backward takes and gives complex gradients as PyTorch has them, which are the conjugates of JAX's.
        gradients = {name: found[f"grad_{name}"].conj().astype(self.types[name].dtype) for name in needed}
        return (dict.fromkeys(self.types) | gradients,)

    def _refuse(self, reason: str) -> NoReturn:
        assert self._function.backward is not None
        self._function.backward.launcher.refuse(f"as the backward of {self._function.__name__}: {reason}")


def _zeros(backward: Launcher, name: str, like: Any, given: Values) -> Any:
    """It has its input's dtype, unless the variants that take the other tensors want another."""
    tensors = {key: it for key, it in given.items() if hasattr(it, "dtype") and backward.parameters[key].mode != SCALAR}
    taken = [
        LIBRARY_NAMES[dtype]
        for variant, (dtype, *_) in enumerate(backward.parameters[name].wanted)
        if all(
            backward.parameters[key].wanted[variant][0] == BY_LIBRARY_NAME.get(str(it.dtype))
            for key, it in tensors.items()
        )
    ]
    return jnp.zeros(like.shape, like.dtype if not taken or str(like.dtype) in taken else taken[0])


def _without_stream(signature: inspect.Signature) -> inspect.Signature:
    """For `jit`, which finds static arguments by their names."""
    return inspect.Signature(list(signature.parameters.values())[:-1], __validate_parameters__=False)
