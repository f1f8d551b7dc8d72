"""The one module that names PyTorch's private Python interfaces, for what its public ones cannot tell or do.

Each is looked up when this is imported. So a PyTorch that lacks one is refused at once, by name, and never has a check
skipped. The private symbols of libtorch are in native/libtorch.h.
"""

from __future__ import annotations

import pkgutil
import sys
from collections.abc import Callable
from typing import Any

import torch

from crosswarp._errors import Error


def _find(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        raise Error(f"PyTorch {torch.__version__} has no {name}, which Crosswarp needs; upgrade either") from None


# What is watching this thread.
get_tracing_state = _find("torch._C:_get_tracing_state")
set_tracing_state = _find("torch._C:_set_tracing_state")
get_dispatch_mode = _find("torch._C:_get_dispatch_mode")
DispatchModeKey = _find("torch._C:_TorchDispatchModeKey")
count_dispatch_modes = _find("torch._C:_len_torch_dispatch_stack")
parse_dispatch_key = _find("torch._C:_dispatch_key_parse")
is_dispatch_key_included = _find("torch._C:_dispatch_tls_is_dispatch_key_included")
are_transforms_active = _find("torch._C:_are_functorch_transforms_active")
is_forward_grad_enabled = _find("torch._C:_is_fwd_grad_enabled")
_find("torch.autograd.forward_ad:_current_level")
FORWARD_LEVEL = vars(torch.autograd.forward_ad), sys.intern("_current_level")  # Below 0 outside a dual level.

# Context managers, and the base of a mode.
without_torch_function = _find("torch._C:DisableTorchFunction")
without_transforms = _find("torch._C:_DisableFuncTorch")
below_autograd = _find("torch._C:_AutoDispatchBelowAutograd")
set_forward_grad_enabled = _find("torch.autograd.forward_ad:_set_fwd_grad_enabled")
TorchDispatchMode = _find("torch.utils._python_dispatch:TorchDispatchMode")

# Questions about tensors.
is_transform_wrapper = _find("torch._C:_functorch.is_functorch_wrapped_tensor")
is_grad_tracking_wrapper = _find("torch._C:_functorch.is_gradtrackingtensor")
is_functional_wrapper = _find("torch:_is_functional_tensor")
is_zero_tensor = _find("torch:Tensor._is_zerotensor")
base_of = _find("torch:Tensor._base.__get__")
is_alias_of = _find("torch._C:_is_alias_of")
unwrapped = _find("torch._C:_functorch.get_unwrapped")
tree_leaves = _find("torch.utils._pytree:tree_leaves")

# For an operator's Autograd kernel.
KEYS_AFTER_AUTOGRAD = _find("torch._C:_after_autograd_keyset")
SingleLevelFunction = _find("torch.autograd.function:_SingleLevelFunction")
allow_single_level_function = _find("torch._functorch.utils:enable_single_level_autograd_function")
without_dynamo = _find("torch:_disable_dynamo")  # Unlike the public one, it imports Dynamo only when it is called.
_register_builtin = _find("torch.jit._builtins:_register_builtin")


def find_any_requires_grad() -> Any:
    """Only operators need it, and PyTorch 2.4 has none."""
    return _find("torch._C:_any_requires_grad")


def schema_of(overload: Any) -> Any:
    """None for what is no operator of the dispatcher's."""
    return getattr(overload, "_schema", None)


def wrap_calls(packet: Any, wrap: Callable[[Any], Any]) -> None:
    """Replaces the functions that an operator's Python objects call. That changes the hashes of those objects."""
    module = packet._op.__module__
    packet.default._op = wrap(packet.default._op)
    packet._op = wrap(packet._op)
    packet._op.__module__ = packet.default._op.__module__ = module
    _register_builtin(packet._op, packet._qualified_op_name)  # torch.jit.script knows an operator by this function.


def hide_from_dynamo(*functions: Any) -> None:
    """A direct call runs between two compiled graphs, where Dynamo would compile the Python that it calls back into.

    torch.compiler.disable would take seconds to import Dynamo, and add to every call.
    """
    frames = _find("torch._C:_dynamo.eval_frame")
    if hasattr(frames, "set_code_exec_strategy"):  # From PyTorch 2.7.
        skip = frames._FrameAction.SKIP
        for function in functions:
            frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
