"""One kernel as a call through XLA's foreign function interface. native/xla.cpp is the other end."""

from __future__ import annotations

import math
import struct
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np

from crosswarp import _native
from crosswarp._dtypes import BY_LIBRARY_NAME, LIBRARY_NAMES, DLDataType
from crosswarp._errors import refusal
from crosswarp._package import PackageInfo
from crosswarp._parameters import IN, OUT, SCALAR, Parameter, parameters_of
from crosswarp._producers import plain_number

TARGET = "crosswarp"

_OMITTED, _NONE, _BOOL, _INT, _UINT, _FLOAT = range(6)  # The C header's kinds.
_ARGUMENT, _RESULT, _TRACED = -1, -2, -3
_QUESTIONS = 11

# By a parameter's name: an array, a number or None. An `out` may also be a jax.ShapeDtypeStruct, or an ellipsis.
Values = dict[str, Any]
ArrayType: Any = jax.ShapeDtypeStruct


class Launcher:
    def __init__(self, package: PackageInfo, kernel: _native.Kernel) -> None:
        self.kernel = kernel
        self.title = f"{package.name}.{kernel.__name__}"
        self.parameters = {parameter.name: parameter for parameter in parameters_of(kernel)}
        # XLA's caches know a call by its attributes, so this names the very code.
        self._key = f"{self.title}@{package.digest}"
        _native.xla_register(self._key, kernel)

    def refuse(self, message: str, argument: str | None = None) -> NoReturn:
        raise refusal(self.title, message if argument is None else f"{argument} {message}", argument)

    def bind(self, positional: tuple[Any, ...], named: dict[str, Any]) -> Values:
        """Every parameter's value, in order."""
        inputs = [name for name, parameter in self.parameters.items() if parameter.mode != OUT]
        if len(positional) > len(inputs):
            self.refuse(f"{len(positional)} positional arguments were given, but it takes {len(inputs)}")
        given = dict(zip(inputs, positional))
        for name in named:
            if name not in self.parameters:
                self.refuse(f"it has no parameter {name!r}")
            if name in given:
                self.refuse("was given twice", name)
        given |= named
        return {name: self._checked(it, given.get(name, it.default)) for name, it in self.parameters.items()}

    def written(self, values: Values) -> list[str]:
        return [name for name, it in self.parameters.items() if it.mode > IN and values[name] is not None]

    def launch(self, values: Values) -> Values:
        """Gives the tensors that it writes."""
        if not (written := self.written(values)):
            self.refuse("it writes no tensor, so JAX would never run it; call it directly")
        types = values | self._infer(values)
        operands: list[Any] = []
        layout: list[int] = []
        aliases = {}
        for name, value in values.items():
            is_array = isinstance(value, jax.Array)
            if name in written:
                layout += _RESULT, written.index(name)
                if is_array:
                    aliases[len(operands)] = written.index(name)
            elif is_array:
                layout += _TRACED if self.parameters[name].mode == SCALAR else _ARGUMENT, len(operands)
            else:
                layout += _encoded(value)
            operands += [value] * is_array
        results = [ArrayType(types[name].shape, types[name].dtype) for name in written]
        # A contract does not say that the rows of a batch are independent, so vmap makes one call for each.
        call = jax.ffi.ffi_call(TARGET, results, vmap_method="sequential", input_output_aliases=aliases)
        made = call(*operands, kernel=self._key, layout=np.array(layout, np.int64))
        return varying_alike(dict(zip(written, made)), values)

    def _checked(self, parameter: Parameter, value: Any) -> Any:
        name = parameter.name
        if parameter.mode == OUT and (value is ... or (value is None and not parameter.optional)):
            return ...
        if value is ...:
            self.refuse("is missing", name)
        if parameter.mode == SCALAR:
            return self._scalar(name, value)
        if value is None and parameter.optional:
            return None
        if isinstance(value, np.ndarray) or (parameter.mode == OUT and isinstance(value, jax.ShapeDtypeStruct)):
            self._check_width(name, value.dtype)
            return jnp.asarray(value) if isinstance(value, np.ndarray) else value
        if not isinstance(value, jax.Array):
            self.refuse(f"is a {type(value).__name__}, but must be a JAX array", name)
        return value

    def _scalar(self, name: str, value: Any) -> Any:
        if isinstance(value, (jax.Array, np.ndarray)):
            kind = "f" if jnp.issubdtype(value.dtype, jnp.floating) else value.dtype.kind
            if value.ndim != 0 or kind not in "biuf":
                self.refuse(f"is {value.dtype}{list(value.shape)}, but must be a number", name)
            if isinstance(value, jax.Array):
                return value if kind == "b" or value.dtype.itemsize >= 4 else value.astype(f"{kind}4")
            value = value.item()
        if (number := plain_number(value)) is None:
            self.refuse(f"is a {type(value).__name__}, but must be a number", name)
        if isinstance(number, int) and not -(2**63) <= number < 2**64:
            self.refuse(f"is {number}, but must lie between -2**63 and 2**64 - 1, or be passed as a float", name)
        return number

    def _check_width(self, name: str, dtype: Any) -> None:
        if (narrowed := jax.dtypes.canonicalize_dtype(dtype)) != dtype:
            self.refuse(f"is {dtype}, but JAX cuts that to {narrowed} unless jax_enable_x64 is on", name)

    def _infer(self, values: Values) -> Values:
        """The types of the outputs that were left out. It also checks the call, as far as that is known."""
        traced = [name for name, it in values.items() if self.parameters[name].mode == SCALAR and hasattr(it, "dtype")]
        wanted = [name for name, value in values.items() if value is ...]

        def refuse_traced(*_: object) -> NoReturn:
            self.refuse(
                f"{' or '.join(traced)} is an array or is traced, but decides the outputs' types; pass a Python "
                "number, as with jit's static_argnums"
            )

        if traced and not wanted:
            return {}
        if traced and _native.outputs_may_vary(self.kernel):
            refuse_traced()
        described = [self._described(name, value, name in traced) for name, value in values.items()]
        places = [place for place, value in enumerate(values.values()) if value is ...]
        answers = [refuse_traced] * (_QUESTIONS - 1) + [lambda a, b: a is b]
        found = _native.infer(self.kernel, described, places, _device_of(values), answers, bool(traced))
        types = {}
        for name, (dtype, shape) in zip(wanted, found):
            if not all(isinstance(size, int) for size in shape):
                refuse_traced()
            if not hasattr(jnp, LIBRARY_NAMES[dtype]):
                self.refuse(f"would be {LIBRARY_NAMES[dtype]}, which JAX does not have", name)
            self._check_width(name, jnp.dtype(LIBRARY_NAMES[dtype]))
            types[name] = ArrayType(tuple(shape), LIBRARY_NAMES[dtype])
        return types

    def _described(self, name: str, value: Any, is_traced: bool) -> Any:
        """As `_native.infer` takes it. If a made-up float gives the wrong shape, the launch refuses that."""
        if is_traced:
            return {"f": 1.0, "b": True}.get(value.dtype.kind, object())
        if not hasattr(value, "dtype"):
            return value
        dtype: DLDataType | None = BY_LIBRARY_NAME.get(str(value.dtype))
        if dtype is None:
            self.refuse(f"has dtype {value.dtype}, which no kernel takes", name)
        shape = tuple(value.shape)
        if not all(isinstance(size, int) for size in shape):
            self.refuse(f"has the shape {shape}, but its sizes must be numbers", name)
        return dtype, shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def varying_alike(values: Values, sources: Values) -> Values:
    """Under shard_map, a type names the mesh's axes over which its value differs, and gradients are summed by those.

    This gives each array of `values` every such axis of `sources`, since a kernel may mix all its arguments.
    """

    def axes_of(array: Any) -> frozenset[Any]:
        kind: Any = jax.typeof(array)
        return frozenset(kind.manual_axis_type.varying if hasattr(kind, "manual_axis_type") else kind.vma)

    wanted = frozenset[Any]().union(*(axes_of(it) for it in sources.values() if isinstance(it, jax.Array)))
    lacking = {name: wanted - axes_of(it) for name, it in values.items() if isinstance(it, jax.Array)}
    cast = {name: jax.lax.pcast(values[name], tuple(axes), to="varying") for name, axes in lacking.items() if axes}
    return values | cast


def _encoded(value: float | None) -> tuple[int, int]:
    if value is None:
        return _NONE, 0
    if isinstance(value, float):
        return _FLOAT, struct.unpack("q", struct.pack("d", value))[0]
    if isinstance(value, bool):
        return _BOOL, int(value)
    return (_INT, value) if value < 2**63 else (_UINT, value - 2**64)


def _device_of(values: Values) -> tuple[int, int]:
    """For a contract that reads the device. A tracer has none, so it is taken to be JAX's default."""
    arrays = [it for it in values.values() if isinstance(it, jax.Array) and not isinstance(it, jax.core.Tracer)]
    device: Any = next(iter(arrays[0].devices())) if arrays else jax.config.values["jax_default_device"]
    if device is None or isinstance(device, str):
        device = jax.local_devices(backend=device)[0]
    return (1, 0) if device.platform == "cpu" else (2, device.local_hardware_id)
