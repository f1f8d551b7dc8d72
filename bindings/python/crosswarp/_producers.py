"""What each array library needs beyond DLPack. A library is used only once it has given us an array."""

from __future__ import annotations

import functools
import math
import numbers
import sys
from types import EllipsisType
from typing import Any

from crosswarp import _native
from crosswarp._dtypes import LIBRARY_NAMES, DLDataType
from crosswarp._errors import ContractError

_CUDA_DEVICE_TYPES = (2, 13)  # Device and managed memory.
_LEGACY_STREAM = 1  # DLPack forbids 0 for it.
_VERSION = (1, 3)

Shape = tuple[int, ...]


def is_on_gpu(array: Any) -> bool:
    return array.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES


class Producer:
    """Any object with `__dlpack__`."""

    def stream(self, array: Any) -> int | EllipsisType | None:
        """The stream that the library works on: None if it has none, and ... if unknown, which makes the call block."""
        return ... if is_on_gpu(array) else None

    def export(self, array: Any, stream: int) -> object:
        """A capsule for a launch on `stream`, which has been joined with the library's own if that is known."""
        consumer = (stream or _LEGACY_STREAM) if is_on_gpu(array) else None
        try:
            return array.__dlpack__(stream=consumer, max_version=_VERSION)
        except TypeError:  # Before DLPack 1.0 there was no max_version.
            return array.__dlpack__(stream=consumer)

    def share(self, array: Any, stream: int) -> object:
        """A capsule to keep."""
        return self.export(array, stream)

    def empty(self, like: Any, shape: Shape, dtype: DLDataType, alignment: int) -> Any:
        """A new row-major array on the device of `like`, or None if the library cannot make one."""
        return None

    def movable_storage(self, array: Any) -> Any:
        """What holds the array's memory, with a `data_ptr()`, if the array may let go of it or move it; else None."""
        return None

    def mark_written(self, arrays: list[Any]) -> None:
        """Tells the library, if it cares, that a kernel has written them."""


class Owned(Producer):
    """A crosswarp.Tensor, which orders itself. Any contract's alignment suits it."""

    def stream(self, array: Any) -> None:
        return None

    def empty(self, like: Any, shape: Shape, dtype: DLDataType, alignment: int) -> Any:
        tensor = sys.modules["crosswarp"].Tensor
        return tensor(_native.allocate(list(shape), dtype, like.__dlpack_device__()))


class Jax(Owned):
    """Its arrays never change, so an output is one of our own tensors until the kernel is done with it."""

    stream = Producer.stream  # type: ignore[assignment]

    def __init__(self, jax: Any) -> None:
        self._jax = jax

    def adopt(self, output: Any) -> Any:
        return self._jax.dlpack.from_dlpack(output)


class NumPy(Producer):
    def __init__(self, numpy: Any) -> None:
        self._numpy = numpy

    def stream(self, array: Any) -> None:
        return None

    def empty(self, like: Any, shape: Shape, dtype: DLDataType, alignment: int) -> Any:
        element = getattr(self._numpy, LIBRARY_NAMES[dtype], None)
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
        self._current_stream = cupy.cuda.get_current_stream

    def stream(self, array: Any) -> int:
        return self._current_stream(array.data.device_id).ptr  # type: ignore[no-any-return]

    def export(self, array: Any, stream: int) -> object:
        return array.__dlpack__(stream=-1, max_version=_VERSION)

    def empty(self, like: Any, shape: Shape, dtype: DLDataType, alignment: int) -> Any:
        element = getattr(sys.modules["numpy"], LIBRARY_NAMES[dtype], None)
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

    def share(self, array: Any, stream: int) -> object:
        if array.requires_grad or array.is_neg() or array.is_conj():
            raise ContractError(
                "the tensor requires grad, or is a negated or conjugate view; "
                "pass its detach(), resolve_neg() or resolve_conj()"
            )
        return self.export(array, stream)

    def empty(self, like: Any, shape: Shape, dtype: DLDataType, alignment: int) -> Any:
        element = getattr(self._torch, LIBRARY_NAMES[dtype], None)
        if element is None:
            return None
        if alignment <= (512 if like.is_cuda else 64):  # What PyTorch's allocators promise.
            return like.new_empty(shape, dtype=element)
        size = math.prod(shape)
        room = like.new_empty(size + alignment // element.itemsize, dtype=element)
        return room.narrow(0, -room.data_ptr() % alignment // element.itemsize, size).view(shape)

    def movable_storage(self, array: Any) -> Any:
        return array.untyped_storage()

    def mark_written(self, arrays: list[Any]) -> None:
        self._torch.autograd.graph.increment_version(arrays)


@functools.cache
def producer_for(kind: type) -> Producer | None:
    if issubclass(kind, _native.Tensor):
        return Owned()
    if kind.__module__.startswith("jaxlib") and hasattr(kind, "__dlpack__"):
        return Jax(sys.modules["jax"])
    libraries = (("torch", "Tensor", Torch), ("numpy", "ndarray", NumPy), ("cupy", "ndarray", CuPy))
    for library, array_class, producer in libraries:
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
