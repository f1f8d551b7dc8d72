"""Why a kernel may not be given a PyTorch tensor's memory. native/torch.cpp skips this where it plainly may."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import torch
from torch.autograd import forward_ad

from crosswarp import _torch_private as private

_REGISTER = "call it as an operator, from crosswarp.torch.register"


def _keys(*names: str) -> list[int]:
    return [int(private.parse_dispatch_key(name).value) for name in names]


# A thread that includes none of these dispatch keys has no dispatch mode, tracer or transform.
UNUSUAL_KEYS = _keys("Python", "PreDispatch", "Tracer", "FuncTorchDynamicLayerFrontMode", "Functionalize")
# A thread that excludes both of these is not under autocast.
AUTOCAST_KEYS = _keys("AutocastCPU", "AutocastCUDA")


def has_own_dispatch(kind: type[torch.Tensor]) -> bool:
    return kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__


def objection(tensor: torch.Tensor, ignores_gradient: bool) -> str | None:
    if tracer := _tracer():
        return f"is being traced by {tracer}, which cannot see a kernel that is called directly; {_REGISTER}"
    with unobserved():
        return _to_kind(tensor) or _to_memory(tensor) or _to_derivatives(tensor, ignores_gradient)


def tangent_objection(tensor: torch.Tensor) -> str | None:
    levels, name = private.FORWARD_LEVEL
    if levels[name] < 0 or forward_ad.unpack_dual(tensor).tangent is None:  # type: ignore[no-untyped-call]
        return None
    return (
        "has a forward-mode tangent, which a kernel cannot carry; "
        "pass its detach(), or call the kernel in a torch.autograd.Function that has a jvp"
    )


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """Keeps our questions about a tensor from subclasses, function modes and torch.jit.trace."""
    state = private.get_tracing_state()
    if state is not None:
        private.set_tracing_state(None)
    try:
        with private.without_torch_function():
            yield
    finally:
        if state is not None:
            private.set_tracing_state(state)


def _tracer() -> str | None:
    if private.get_tracing_state() is not None:
        # It records an autograd.Function whole, as a call back into Python. Forward AD is off inside one.
        in_function = not private.is_forward_grad_enabled() and not torch.is_inference_mode_enabled()
        return None if in_function else "torch.jit.trace"
    keys = private.DispatchModeKey
    if private.is_dispatch_key_included(torch.DispatchKey.PreDispatch) or any(
        private.get_dispatch_mode(key) is not None for key in (keys.PROXY, keys.FUNCTIONAL)
    ):
        return "make_fx or torch.export"
    return None if private.get_dispatch_mode(keys.FAKE) is None else "a FakeTensorMode"


def _to_kind(tensor: torch.Tensor) -> str | None:
    if private.is_transform_wrapper(tensor) or private.is_functional_wrapper(tensor):
        return f"is wrapped by a torch.func transform, which cannot see a kernel that is called directly; {_REGISTER}"
    if has_own_dispatch(type(tensor)):
        return (
            f"is a {type(tensor).__name__}, whose __torch_dispatch__ and not its memory gives its values; "
            f"pass a plain tensor that holds them, or {_REGISTER}"
        )
    if tensor.is_nested:
        return "cannot be passed through DLPack: it is nested; pass its parts, or a padded tensor"
    if tensor.layout != torch.strided:
        return f"cannot be passed through DLPack: its layout is {tensor.layout}; pass its to_dense()"
    if tensor.is_quantized:
        return "cannot be passed through DLPack: it is quantised; pass its dequantize() or its int_repr()"
    if tensor.is_meta:
        return f"cannot be passed through DLPack: it is on the meta device; for the results' shapes, {_REGISTER}"
    return None


def _to_memory(tensor: torch.Tensor) -> str | None:
    if tensor.is_neg():
        return "is a negated view, whose memory holds the opposite values; pass its resolve_neg()"
    if tensor.is_conj():
        return "is a conjugate view, whose memory holds the unconjugated values; pass its resolve_conj()"
    if tensor.numel() == 0:
        return None
    if private.is_zero_tensor(tensor):
        return "is a zero tensor, which has no memory; pass its clone()"
    storage = tensor.untyped_storage()
    last = tensor.storage_offset() + sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride()))
    needed, found = (last + 1) * tensor.element_size(), storage.nbytes() if storage.data_ptr() else 0
    if found >= needed:
        return None
    return (
        f"needs {needed} bytes of storage, but its storage has {found}, so it has been freed or shrunk; "
        "restore its size and values first"
    )


def _to_derivatives(tensor: torch.Tensor, ignores_gradient: bool) -> str | None:
    if tensor.requires_grad and torch.is_grad_enabled() and not ignores_gradient:
        return "requires grad, but a kernel records no gradient; call under torch.no_grad(), or pass its detach()"
    return tangent_objection(tensor)
