"""Copies the tensors whose layout or address a contract refuses, as PyTorch's own operators do."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from crosswarp import _native
from crosswarp import _torch_private as private
from crosswarp._errors import ContractError

_NEW_ALIGNMENT = {"cpu": 64, "cuda": 512}  # Of a tensor that PyTorch allocates.


def call_fitted(
    launch: Callable[[tuple[Any, ...]], Any], arguments: tuple[Any, ...], contiguous: list[int], written: list[int]
) -> Any:
    """`contiguous` and `written` are places in `arguments`. A copy that is written is copied back."""
    misfits = [place for place in contiguous if _is_dense(arguments, place) and not arguments[place].is_contiguous()]
    try:
        return _call_on_copies(launch, arguments, misfits, written)
    except ContractError:
        others = [place for place in range(len(arguments)) if _is_dense(arguments, place) and _is_odd(arguments[place])]
        if set(others) <= set(misfits):
            raise
    return _call_on_copies(launch, arguments, others, written)


def _call_on_copies(
    launch: Callable[[tuple[Any, ...]], Any], arguments: tuple[Any, ...], places: list[int], written: list[int]
) -> Any:
    # A replay would not copy again.
    if not places or _native.recorder() is not None:
        return launch(arguments)
    copies = {
        place: arguments[place].clone(memory_format=torch.contiguous_format)
        for place in places
        if _can_copy(arguments[place]) and (place not in written or can_copy_back(arguments, place, written))
    }
    results = launch(tuple(copies.get(place, value) for place, value in enumerate(arguments)))
    for place in copies.keys() & written:
        arguments[place].copy_(copies[place])
    return results


def _is_dense(arguments: tuple[Any, ...], place: int) -> bool:
    value: Any = arguments[place] if place < len(arguments) else None
    is_plain = type(value) in (torch.Tensor, torch.nn.Parameter)
    return is_plain and value.layout == torch.strided and not value.is_nested and value.device.type in _NEW_ALIGNMENT


def _is_odd(tensor: torch.Tensor) -> bool:
    return not tensor.is_contiguous() or tensor.data_ptr() % _NEW_ALIGNMENT[tensor.device.type] != 0


def _can_copy(tensor: torch.Tensor) -> bool:
    """Its storage may have been shrunk."""
    last = tensor.storage_offset() + sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
    return bool((last + 1) * tensor.element_size() <= tensor.untyped_storage().nbytes())


def can_copy_back(arguments: tuple[Any, ...], place: int, written: list[int]) -> bool:
    """If it overlapped itself or another that is written, some of the writes would be lost."""
    tensor = arguments[place]
    if not tensor.is_contiguous():
        reach = 0
        for stride, size in sorted(zip(tensor.stride(), tensor.shape)):
            if size > 1 and stride <= reach:
                return False
            reach += (size - 1) * stride
    others = (value for other, value in enumerate(arguments) if other != place and other in written)
    return not any(_overlap(tensor, other) for other in others if other is not None)


def _overlap(a: torch.Tensor, b: torch.Tensor) -> bool:
    while private.is_transform_wrapper(a):
        a = private.unwrapped(a)
    while private.is_transform_wrapper(b):
        b = private.unwrapped(b)
    if not private.is_alias_of(a, b):
        return False
    import numpy as np

    return bool(np.shares_memory(np.asarray(_laid_out_as(a)), np.asarray(_laid_out_as(b))))


def _laid_out_as(tensor: torch.Tensor) -> Any:
    """An array whose address is its offset. It must not be read."""
    size = tensor.element_size()
    interface = {
        "version": 3,
        "typestr": f"|V{size}",
        "data": (4096 + size * int(tensor.storage_offset()), True),
        "shape": tuple(map(int, tensor.shape)),
        "strides": tuple(size * int(stride) for stride in tensor.stride()),
    }
    return SimpleNamespace(__array_interface__=interface)
