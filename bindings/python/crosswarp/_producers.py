"""What each array library needs beyond DLPack. A library is used only once it has given us an array."""

from __future__ import annotations

import math
import numbers
import sys
from types import EllipsisType
from typing import Any

_CUDA_DEVICE_TYPES = (2, 13)  # Device and managed memory.
_LEGACY_STREAM = 1  # DLPack forbids 0 for it.

# By DLPack's type code, shifted left by 8, and bits. NumPy, CuPy and PyTorch agree on the names.
_DTYPE_NAMES = {
    **{0 << 8 | bits: f"int{bits}" for bits in (8, 16, 32, 64)},
    **{1 << 8 | bits: f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{2 << 8 | bits: f"float{bits}" for bits in (16, 32, 64)},
    4 << 8 | 16: "bfloat16",
    5 << 8 | 64: "complex64",
    5 << 8 | 128: "complex128",
    6 << 8 | 8: "bool",
    10 << 8 | 8: "float8_e4m3fn",
    12 << 8 | 8: "float8_e5m2",
    14 << 8 | 8: "float8_e8m0fnu",
    17 << 8 | 4: "float4_e2m1fn_x2",
}


def _is_on_gpu(array: Any) -> bool:
    return array.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES


class Producer:
    """Any object with `__dlpack__`."""

    def stream(self, array: Any) -> int | EllipsisType | None:
        """The stream that the library works on: None on the CPU, and ... if unknown, which makes the call block."""
        return ... if _is_on_gpu(array) else None

    def export(self, array: Any, stream: int) -> object:
        """A capsule whose memory is ready for work on `stream`."""
        consumer = (stream or _LEGACY_STREAM) if _is_on_gpu(array) else None
        try:
            return array.__dlpack__(stream=consumer, max_version=(1, 3))
        except TypeError:  # Before DLPack 1.0 there was no max_version.
            return array.__dlpack__(stream=consumer)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: int, alignment: int) -> Any:
        """A new row-major array on the device of `like`, or None if the library cannot make one."""
        return None


class NumPy(Producer):
    def __init__(self, numpy: Any) -> None:
        self._numpy = numpy

    def stream(self, array: Any) -> None:
        return None

    def empty(self, like: Any, shape: tuple[int, ...], dtype: int, alignment: int) -> Any:
        element = getattr(self._numpy, _DTYPE_NAMES[dtype], None)
        if element is None:
            return None
        array = self._numpy.empty(shape, element)
        if alignment > 16:  # More than NumPy promises.
            room = self._numpy.empty(array.nbytes + alignment, "uint8")
            array = self._numpy.ndarray(shape, element, room, -room.ctypes.data % alignment)
        return array


class CuPy(Producer):
    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy

    def stream(self, array: Any) -> int:
        return int(self._cupy.cuda.get_current_stream(array.device.id).ptr)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: int, alignment: int) -> Any:
        element = getattr(sys.modules["numpy"], _DTYPE_NAMES[dtype], None)
        if element is None:
            return None
        with like.device:
            if alignment <= 256:  # What CUDA promises.
                return self._cupy.empty(shape, element)
            room = self._cupy.cuda.alloc(math.prod(shape) * element().itemsize + alignment)
            return self._cupy.ndarray(shape, element, room + -room.ptr % alignment)


class Torch(Producer):
    """The native module does most of this itself, where PyTorch has DLPack's exchange table."""

    def __init__(self, torch: Any) -> None:
        self._torch = torch

    def stream(self, array: Any) -> int | None:
        return int(self._torch.cuda.current_stream(array.device).cuda_stream) if array.is_cuda else None

    def export(self, array: Any, stream: int) -> object:
        return super().export(array.detach(), stream)

    def empty(self, like: Any, shape: tuple[int, ...], dtype: int, alignment: int) -> Any:
        element = getattr(self._torch, _DTYPE_NAMES[dtype], None)
        if element is None:
            return None
        if alignment <= 64:  # What PyTorch promises on any device.
            return like.new_empty(shape, dtype=element)
        size = math.prod(shape)
        room = like.new_empty(size + alignment // element.itemsize, dtype=element)
        return room.narrow(0, -room.data_ptr() % alignment // element.itemsize, size).view(shape)


def producer_for(kind: type) -> Producer | None:
    for library, array_class, producer in (
        ("torch", "Tensor", Torch),
        ("numpy", "ndarray", NumPy),
        ("cupy", "ndarray", CuPy),
    ):
        module = sys.modules.get(library)
        if module is not None and issubclass(kind, getattr(module, array_class)):
            return producer(module)
    return Producer() if hasattr(kind, "__dlpack__") else None


def plain_number(value: Any) -> int | float | None:
    """A NumPy scalar or the like as Python's own. An array is no number: reading it could block."""
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, numpy.generic):
        value = value.item()
    if isinstance(value, (bool, float)):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    return float(value) if isinstance(value, numbers.Real) else None


def stream_handle(stream: Any) -> int | None:
    """The CUstream of a PyTorch, CuPy or cuda.core stream, or of an address."""
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    address = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    return address if type(address) is int and 0 <= address < 2**64 else None
