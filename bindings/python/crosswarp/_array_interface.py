"""Reads NumPy's `__array_interface__` and Numba's `__cuda_array_interface__`, and makes DLPack capsules of them."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any

from crosswarp import _dtypes, _extents, _native
from crosswarp._errors import Objection

HOST, CUDA = "__array_interface__", "__cuda_array_interface__"
_KINDS = {"b": 6, "i": 0, "u": 1, "f": 2, "c": 5}  # DLPack's codes.
_DEVICE_ORDINAL = 9  # Among the driver's attributes of a pointer.

Interface = Mapping[str, Any]


def find(array: Any) -> tuple[str, Interface] | None:
    """An array on a GPU may have both, and then the host's is of a copy."""
    for name in (CUDA, HOST):
        if (interface := getattr(array, name, None)) is not None:
            return name, interface
    return None


def dtype_of(interface: Interface) -> _dtypes.DLDataType | None:
    text = str(interface.get("typestr"))
    if text[1:2] not in _KINDS or not text[2:].isdigit() or (text[0] == ">" and text[2:] != "1"):
        return None
    dtype = _KINDS[text[1]], int(text[2:]) * 8, 1
    return dtype if dtype in _dtypes.NAMES else None


def is_of_a_copy(first: Interface, second: Interface) -> bool:
    """Whether two readings of one object's interface differ in their memory."""

    def address_in(data: Any) -> object:
        if data is None or isinstance(data, tuple):
            return data
        import numpy

        return numpy.frombuffer(data, "uint8").ctypes.data

    return address_in(first.get("data")) != address_in(second.get("data"))


def capsule_of(array: Any, name: str, interface: Interface, gpu: int | None = None, *, is_copy: bool = False) -> object:
    """`gpu` is its device's number, if that is known. A write to a copy would be lost, so that is read-only."""
    dtype = dtype_of(interface)
    if dtype is None:
        raise Objection(f"cannot be passed through DLPack: its type, {interface.get('typestr')!r}, is no kernel's")
    if interface.get("mask") is not None:
        raise Objection("has a mask, which its memory does not show; pass its data")
    size, shape = dtype[1] // 8, tuple(interface["shape"])
    steps = interface.get("strides") or [size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    if 0 not in shape and any(step % size for step, length in zip(steps, shape) if length > 1):
        raise Objection(f"cannot be passed through DLPack: its strides, {list(steps)} bytes, are no whole elements")
    data, holder = interface.get("data"), None
    if isinstance(data, tuple):
        # NumPy's scalars give a copy, under this key.
        address, is_read_only = data[0] or 0, bool(data[1]) or "__ref" in interface
    elif name == HOST:
        holder, address, is_read_only = _in_buffer(array if data is None else data, interface, shape, steps, size)
    else:
        raise Objection(f"has no address in its {name}")
    if address == 0 and 0 not in shape:
        raise Objection(f"has a null address in its {name}")
    device = (1, 0) if name == HOST else (2, _gpu_of(address if 0 not in shape else 0) if gpu is None else gpu)
    strides = [step // size for step in steps]
    return _native.capsule((array, interface, holder), address, shape, strides, dtype, device, is_read_only or is_copy)


def _in_buffer(
    data: Any, interface: Interface, shape: tuple[int, ...], steps: list[int], size: int
) -> tuple[object, int, bool]:
    import numpy

    whole = numpy.frombuffer(data, "uint8")
    address = whole.ctypes.data + interface.get("offset", 0)
    if not _extents.contains(_extents.of_numpy(whole), _extents.strided(address, shape, steps, size)):
        raise Objection(f"reaches outside its buffer of {whole.size} bytes; correct its shape, strides and offset")
    return whole, address, not whole.flags.writeable


@functools.cache
def _driver() -> Any:
    import ctypes

    if _native.gpu_count() == 0:
        raise Objection("is on a GPU, but there is no CUDA driver or no GPU")
    return ctypes.CDLL("libcuda.so.1")


def _gpu_of(address: int) -> int:
    """The interface does not say. An empty array is taken to be on the thread's device."""
    import ctypes

    number = ctypes.c_int(0)
    if address == 0:
        _driver().cuCtxGetDevice(ctypes.byref(number))
    elif _driver().cuPointerGetAttribute(ctypes.byref(number), _DEVICE_ORDINAL, ctypes.c_uint64(address)) != 0:
        raise Objection(f"has the address {address:#x} in its {CUDA}, which CUDA does not know; it may have been freed")
    return number.value
