"""Makes this process one in which a wrapper can be traced. Nothing is undone, so it must be a child that then ends."""

from __future__ import annotations

import builtins
import contextlib
import functools
import gc
import math
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy.random
import torch
import triton
from torch._library.custom_ops import CustomOpDef
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map
from triton.backends.compiler import GPUTarget
from triton.runtime.autotuner import Autotuner, Heuristics
from triton.runtime.jit import JITFunction

from ..symbolic import Number, compute, next_power_of_2
from .gradients import apply_function, call_custom_op, operate
from .launches import record_launch
from .operations import OPERATIONS
from .tensor import DEVICE, Size, Traced
from .tracer import is_users, tracer

_READ_BACK: tuple[str, ...] = ("item", "tolist", "numpy", "cpu", "equal", "allclose", "is_nonzero")
_READ_BACK += ("__bool__", "__int__", "__float__", "__index__", "__array__", "__contains__")
_IS_RANDOM = "draws a random number on the host, which would be the same in every call: make the seed an argument"
_PROPERTIES = ("T", "mT", "data")
_QUESTIONS = ("numel", "is_floating_point", "is_complex")
_OPERATORS = [f"__{it}__" for it in ("eq", "ne", "lt", "le", "gt", "ge", "add", "radd", "sub", "rsub", "pow", "mod")]
_FACTORIES = ("empty", "zeros", "ones", "full")
# The example values of the device's properties. A branch on one becomes a condition, like any other.
_SMS, _SHARED_BYTES = 132, 232448


def prepare() -> None:
    replacements: dict[int, Any] = {}

    def replace(owner: Any, name: str, new: Any) -> None:
        replacements[id(getattr(owner, name, new))] = new
        setattr(owner, name, new)

    _patch_tensors(replace)
    _patch_devices(replace)
    _patch_numbers(replace)
    for kind in (JITFunction, Autotuner, Heuristics):
        kind.run = record_launch
    function: Any = torch.autograd.Function
    function.apply = classmethod(apply_function)
    replace(CustomOpDef, "__call__", call_custom_op)
    replace(torch.library, "wrap_triton", lambda kernel: kernel)
    for namespace in _users_namespaces():
        for name, value in list(namespace.items()):
            if id(value) in replacements:
                namespace[name] = replacements[id(value)]
            elif (applied := function_of(value)) is not None and type(value) is not type(function):
                namespace[name] = applied.apply
        for name, shadow in _SHADOWS.items():
            namespace.setdefault(name, shadow)
    for cached in gc.get_objects():  # It may hold an answer that was true of the real device.
        if type(cached) is functools._lru_cache_wrapper and _is_users_module(getattr(cached, "__module__", "")):
            cached.cache_clear()


def function_of(value: Any) -> Any:
    """The autograd Function that it is, or that it is the `apply` of."""
    is_apply = type(value).__name__ in ("method", "builtin_function_or_method") and value.__name__ == "apply"
    owner = value.__self__ if is_apply else value
    return owner if issubclass(type(owner), type) and issubclass(owner, torch.autograd.Function) else None


def _is_users_module(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return name == "__main__" or (isinstance(file, str) and file.endswith(".py") and is_users(file, name))


def _users_namespaces() -> list[dict[str, Any]]:
    """Of the modules that use Triton or PyTorch, and of their neighbours."""
    modules = {name: vars(module) for name, module in list(sys.modules.items()) if _is_users_module(name)}
    packages = {name.partition(".")[0] for name, its in modules.items() if "triton" in its or "torch" in its}
    return [its for name, its in modules.items() if name.partition(".")[0] in packages]


class Mode(TorchFunctionMode):
    """Gets every call into PyTorch that has not been replaced."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func.__self__ if func.__name__ == "__get__" else func, "__name__", "")
        return _call(name, func, *args, **(kwargs or {}))


def _call(name: str, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
    has_tensor = any(isinstance(it, Traced) for it in tree_leaves([arguments, keywords]))
    is_on_gpu = "cuda" in str(keywords.get("device", ""))
    if name in OPERATIONS and (has_tensor or name in _FACTORIES):
        return operate(name, *arguments, **keywords)
    if name in _QUESTIONS and has_tensor:
        return getattr(arguments[0], name)()
    if name == "tensor" and is_on_gpu and isinstance(arguments[0], (int, float)):
        return operate("full", (), *arguments, **keywords)
    if has_tensor and name in _READ_BACK:
        tracer().refuse(
            "this reads a tensor's values back to the host, which an operator cannot do: pass the tensor to the kernel"
        )
    if has_tensor or is_on_gpu:
        tracer().refuse(
            f"PyTorch's `{name.strip('_')}` cannot be exported, since a package holds no framework. An operator can "
            "take views, and fill, copy, cast, scale and sum: do the rest in a Triton kernel, or in the caller"
        )
    arguments, keywords = tree_map(_known, (arguments, keywords))
    with torch._C.DisableTorchFunction():
        before = torch.get_rng_state()
        result = original(*arguments, **keywords)
        if not before.equal(torch.get_rng_state()):
            tracer().refuse(f"this {_IS_RANDOM}")
        return result


@contextlib.contextmanager
def refusing_random_numbers() -> Iterator[None]:
    def state() -> bytes:
        return pickle.dumps([random.getstate(), numpy.random.get_state()])

    before = state()
    yield
    if state() != before:
        tracer().refuse(f"the wrapper {_IS_RANDOM}")


def _known(value: Any) -> Any:
    if type(value) is Size:
        return tuple(map(_known, value))
    return tracer().value_of(value, "PyTorch computes with it") if type(value) is Number else value


def _patch_tensors(replace: Callable[[Any, str, Any], None]) -> None:
    """PyTorch's own parser would refuse some symbolic numbers before any mode saw them."""
    for name in OPERATIONS:
        method = functools.partialmethod(lambda self, name, *rest, **more: operate(name, self, *rest, **more), name)
        setattr(Traced, name, property(functools.partial(operate, name)) if name in _PROPERTIES else method)
    for name in _OPERATORS:  # After that refusal, Python would answer `tensor != n` by identity.
        setattr(Traced, name, functools.partialmethod(lambda self, name, other: _call(name, None, self, other), name))
    for name in (*OPERATIONS, "tensor"):
        if callable(original := vars(torch).get(name)):
            replace(torch, name, functools.partial(_call, name, original))


class _Properties(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        if name not in ("major", "minor"):
            tracer().refuse(f"a contract cannot read the device's {name}, only its SMs, shared memory and capability")
        return divmod(tracer().capability, 10)[name == "minor"]


class _Driver:
    utils = SimpleNamespace(
        get_device_properties=lambda *_: {
            "multiprocessor_count": _properties().multi_processor_count,
            "max_shared_mem": _properties().shared_memory_per_block_optin,
            "max_num_regs": 65536,
            "warpSize": 32,
        }
    )

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", tracer().capability, 32)

    def get_current_device(self) -> int:
        return 0

    def get_active_torch_device(self) -> torch.device:
        return DEVICE


def _properties(device: Any = None) -> _Properties:
    sms, shared = (
        tracer().made(tracer().symbol(*it)) for it in (("device.sms", _SMS), ("device.shared", _SHARED_BYTES))
    )
    return _Properties(
        multi_processor_count=sms, shared_memory_per_block_optin=shared, warp_size=32, regs_per_multiprocessor=65536
    )


def _patch_devices(replace: Callable[[Any, str, Any], None]) -> None:
    answers = {"is_available": True, "is_bf16_supported": True, "current_device": 0, "device_count": 1}
    for name, answer in {**answers, "set_device": None, "synchronize": None}.items():
        replace(torch.cuda, name, lambda *_, answer=answer, **__: answer)
    for name in ("device", "device_of", "_DeviceGuard"):
        replace(torch.cuda, name, lambda *_, **__: contextlib.nullcontext())
    for name in ("Stream", "Event", "current_stream", "stream"):
        replace(
            torch.cuda,
            name,
            lambda *_, **__: tracer().refuse("an operator runs on its caller's stream, and has no other"),
        )
    replace(torch.cuda, "get_device_properties", _properties)
    replace(torch.cuda, "get_device_name", lambda *_: _properties().name)
    replace(torch.cuda, "get_device_capability", lambda *_, **__: divmod(tracer().capability, 10))
    triton.runtime.driver.set_active(_Driver())


def _symbolic(name: str, plain: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        if keywords or Number not in map(type, arguments) or not all(isinstance(it, (int, float)) for it in arguments):
            return plain(*arguments, **keywords)
        if name not in ("min", "max"):
            return compute(name, *arguments)
        # Python would give whichever it chose, with that one's type.
        is_mixed = len({isinstance(it, float) for it in arguments}) > 1
        return plain(*arguments) if is_mixed else functools.reduce(functools.partial(compute, name), arguments)

    return call


def _patch_numbers(replace: Callable[[Any, str, Any], None]) -> None:
    for name in ("sqrt", "log2", "pow"):
        replace(math, name, _symbolic(name, getattr(math, name)))
    triton.next_power_of_2.fn = next_power_of_2


def _shadow(real: Any, call: Callable[..., Any]) -> Any:
    """A built-in type that can also be called on symbolic values. Python's own would have to know theirs."""

    class Meta(type):
        def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
            return call(*arguments, **keywords)

        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, real)

        def __subclasscheck__(cls, kind: Any) -> bool:
            return kind is cls or issubclass(kind, real)

        def __eq__(cls, other: object) -> bool:
            return other is cls or other is real

        def __hash__(cls) -> int:
            return hash(real)

        def __getattr__(cls, name: str) -> Any:
            return getattr(real, name)

    return Meta(real.__name__, (), {})


def _type(*arguments: Any) -> Any:
    kind = arguments[0].__class__ if type(arguments[0]) is Number else type(*arguments)
    return {int: _SHADOWS["int"], float: _SHADOWS["float"], Traced: torch.Tensor, Size: torch.Size}.get(kind, kind)


_SHADOWS = {
    "int": _shadow(int, lambda *it, **more: math.trunc(it[0]) if it and type(it[0]) is Number else int(*it, **more)),
    "float": _shadow(float, _symbolic("float", float)),
    "type": _shadow(type, _type),
    "min": _symbolic("min", builtins.min),
    "max": _symbolic("max", builtins.max),
}
