"""What each array library needs beyond DLPack. A library is used only once it has given us an array."""

from __future__ import annotations

import functools
import math
import numbers
import operator
import sys
from types import EllipsisType
from typing import Any

from crosswarp import _array_interface, _extents, _native
from crosswarp._dtypes import BY_LIBRARY_NAME, LIBRARY_NAMES, DLDataType
from crosswarp._errors import Objection

_CUDA_DEVICE_TYPES = (2, 13)  # Device and managed memory.
_LEGACY_STREAM = 1  # DLPack forbids 0 for it.
_PER_THREAD_STREAM = 2
_VERSION = (1, 3)

Shape = tuple[int, ...]


def is_on_gpu(array: Any) -> bool:
    return array.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES


class Producer:
    """A library whose arrays have `__dlpack__`."""

    def stream(self, array: Any) -> int | EllipsisType | None:
        """The stream that the library works on: None if it has none, and ... if unknown, which makes the call block."""
        return ... if is_on_gpu(array) else None

    def export(self, array: Any, stream: int) -> object:
        """A capsule for a launch on `stream`, which has been joined with the library's own if that is known.

        It raises an Objection if the library can tell that the array's memory does not hold its values.
        """
        consumer = (stream or _LEGACY_STREAM) if is_on_gpu(array) else None
        try:
            return array.__dlpack__(stream=consumer, max_version=_VERSION)
        except TypeError:  # Before DLPack 1.0 there was no max_version.
            return array.__dlpack__(stream=consumer)

    def share(self, array: Any, stream: int) -> object:
        """A capsule to keep."""
        return self.export(array, stream)

    def empty(self, like: Any, shape: Shape, dtype: DLDataType, alignment: int) -> Any:
        """A new row-major array on the device of `like`. If there can be none: None, or a string that says why."""
        return None

    def lender(self, array: Any) -> Any:
        """An alias of the array, if the library can free or move memory that a capsule still refers to; else None."""
        return None


class Foreign(Producer):
    """Any other object. It may have `__dlpack__`, an array interface, or both, and may be no array at all."""

    def stream(self, array: Any) -> int | EllipsisType | None:
        found = self._interface(array)
        if found is not None and found[0] == _array_interface.CUDA and (stream := found[1].get("stream")) is not None:
            if type(stream) is not int or not 0 < stream < 2**64:
                raise Objection(f"has the stream {stream!r} in its {found[0]}, which is no CUDA stream")
            return 0 if stream == _LEGACY_STREAM else stream
        if hasattr(array, "__dlpack__"):
            return super().stream(array)
        if found is None:
            raise Objection(
                f"is a {type(array).__name__}, but must be a tensor: an object with __dlpack__ or an array interface"
            )
        return ... if found[0] == _array_interface.CUDA else None

    def export(self, array: Any, stream: int) -> object:
        capsule = super().export(array, stream) if hasattr(array, "__dlpack__") else None
        # A capsule without flags is read-only, but an interface can say otherwise.
        if "dltensor_versioned" in repr(capsule) or (found := self._interface(array)) is None:
            return capsule
        name, earlier = found
        interface = getattr(array, name)
        return _array_interface.capsule_of(
            array, name, interface, is_copy=_array_interface.is_of_a_copy(earlier, interface)
        )

    def _interface(self, array: Any) -> tuple[str, _array_interface.Interface] | None:
        """Beside `__dlpack__`, only one that describes the same memory."""
        if not hasattr(array, "__dlpack__"):
            return _array_interface.find(array)
        name = _array_interface.CUDA if is_on_gpu(array) else _array_interface.HOST
        try:
            interface = getattr(array, name)
        except (AttributeError, TypeError, ValueError, KeyError, RuntimeError):  # As for a dtype that it cannot name.
            return None
        return (name, interface) if _array_interface.dtype_of(interface) else None


class Numba(Foreign):
    """Each of its device arrays has a stream. The interface gives none for the default one."""

    def __init__(self, cuda: Any) -> None:
        self._cuda = cuda
        self._default = _PER_THREAD_STREAM if getattr(cuda.config, "CUDA_PER_THREAD_DEFAULT_STREAM", False) else 0

    def stream(self, array: Any) -> int:
        known = super().stream(array)
        return known if isinstance(known, int) else self._default

    def empty(self, like: Any, shape: Shape, dtype: DLDataType, alignment: int) -> Any:
        element = getattr(sys.modules["numpy"], LIBRARY_NAMES[dtype], None)
        if element is None or alignment > 256:  # What CUDA promises.
            return None
        return self._cuda.device_array(shape, element, stream=like.stream)


class Owned(Producer):
    """A crosswarp.Tensor, which orders itself. Any contract's alignment suits it."""

    def stream(self, array: Any) -> None:
        return None

    def empty(self, like: Any, shape: Shape, dtype: DLDataType, alignment: int) -> Any:
        tensor = sys.modules["crosswarp"].Tensor
        return tensor(_native.allocate(list(shape), dtype, like.__dlpack_device__()))


class Jax(Owned):
    """Its arrays never change, so an output is one of our own tensors until the kernel is done with it."""

    def __init__(self, jax: Any) -> None:
        self._jax = jax

    def stream(self, array: Any) -> EllipsisType | None:  # type: ignore[override]
        return ... if is_on_gpu(self._checked(array)) else None

    def export(self, array: Any, stream: int) -> object:
        return super().export(self._checked(array), stream)

    def place(self, array: Any) -> object:
        """Something that is cheap to ask for, and changes if the array leaves its memory."""
        return array.is_deleted()

    def empty(self, like: Any, shape: Shape, dtype: DLDataType, alignment: int) -> Any:
        name = LIBRARY_NAMES[dtype]
        if _native.recorder() is None:  # A graph's outputs stay our own tensors.
            if not hasattr(self._jax.numpy, name):
                return None
            element = self._jax.numpy.dtype(getattr(self._jax.numpy, name))
            if (narrowed := self._jax.dtypes.canonicalize_dtype(element)) != element:
                return (
                    f"would be a new {name} array, but JAX cuts that to {narrowed} while its 64-bit mode is off; "
                    "turn on jax_enable_x64, or pass a crosswarp.Tensor for it"
                )
        return super().empty(like, shape, dtype, alignment)

    def adopt(self, output: Any) -> Any:
        return self._jax.dlpack.from_dlpack(output)

    def _checked(self, array: Any) -> Any:
        if isinstance(array, self._jax.core.Tracer):
            raise Objection("is being traced by JAX, so it has no memory; call it through crosswarp.jax.register")
        if array.is_deleted():
            raise Objection("has been deleted or donated, so it has no memory; pass the array that replaced it")
        return array


class NumPy(Producer):
    def __init__(self, numpy: Any) -> None:
        self._numpy = numpy
        self._has_flags = _release_of(numpy) >= (2, 1)

    def stream(self, array: Any) -> None:
        return None

    def export(self, array: Any, stream: int) -> object:
        self.check(array)
        if self._has_flags:
            return super().export(array, stream)
        return _array_interface.capsule_of(array, _array_interface.HOST, array.__array_interface__)

    def check(self, array: Any) -> None:
        if array.base is not None:
            _check_within(_extents.of_numpy(array), self._memory_of(numpy_owner(array)))
        masked = sys.modules.get("numpy.ma")
        if masked is not None and isinstance(array, masked.MaskedArray) and masked.is_masked(array):
            raise Objection("has masked elements, which its memory does not show; pass its filled() or its data")

    def lender(self, array: Any) -> Any:
        return array.view()

    def _memory_of(self, owner: Any) -> _extents.Extent | None:
        if not isinstance(owner, self._numpy.ndarray):
            try:
                owner = self._numpy.frombuffer(owner, "uint8")
            except (TypeError, ValueError, BufferError):  # Another library's, of a size that NumPy was not told.
                return None
        return _extents.of_numpy(owner)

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
        # The other kinds wrap another library's memory, and guess its size.
        self._allocations = (
            cupy.cuda.memory.PooledMemory,
            cupy.cuda.Memory,
            cupy.cuda.ManagedMemory,
            cupy.cuda.MemoryAsync,
        )
        self.place = operator.attrgetter("data.mem.ptr")
        if _release_of(cupy) >= (14, 0):
            self.export = _native.cupy_exporter(self._check_allocation)  # type: ignore[method-assign, assignment]

    def export(self, array: Any, stream: int) -> object:
        """Before CuPy 14, its capsules have no flags."""
        self._check_allocation(array)
        interface = array.__cuda_array_interface__
        return _array_interface.capsule_of(array, _array_interface.CUDA, interface, array.data.device_id)

    def stream(self, array: Any) -> int:
        return self._current_stream(array.data.device_id).ptr  # type: ignore[no-any-return]

    def _check_allocation(self, array: Any) -> None:
        memory = array.data.mem
        if isinstance(memory, self._allocations):
            _check_within(_extents.of_cupy(array), (memory.ptr, memory.ptr + memory.size))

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

    def __init__(self, kind: type) -> None:
        from crosswarp import _torch_objections, _torch_private

        self._torch = sys.modules["torch"]
        self._private = _torch_private
        self._unobserved = _torch_objections.unobserved
        self.objection = _torch_objections.objection
        self.has_own_dispatch = _torch_objections.has_own_dispatch(kind)
        self.has_plain_class = kind in (self._torch.Tensor, self._torch.nn.Parameter)
        self.autocast_keys = _torch_objections.AUTOCAST_KEYS
        self.unusual_keys = _torch_objections.UNUSUAL_KEYS
        self.forward_level = _torch_private.FORWARD_LEVEL
        _torch_private.hide_from_dynamo(self.objection, self.export, self.share, self.place, self.empty)

    def stream(self, array: Any) -> int | None:
        return int(self._torch.cuda.current_stream(array.device).cuda_stream) if array.is_cuda else None

    def export(self, array: Any, stream: int) -> object:
        with self._unobserved():
            array = array.detach()
            if getattr(self._torch.Tensor, "__dlpack_c_exchange_api__", None) is not None:
                return super().export(array, stream)
            # An older PyTorch's capsules have no flags, and lack some dtypes.
            dtype = BY_LIBRARY_NAME.get(str(array.dtype).removeprefix("torch."))
            if dtype is None or not (array.is_cuda or array.is_cpu):
                raise Objection(f"is a {array.dtype} tensor on {array.device}, which no kernel takes")
            device = (2, array.device.index) if array.is_cuda else (1, 0)
            return _native.capsule(array, array.data_ptr(), array.shape, array.stride(), dtype, device, False)

    def share(self, array: Any, stream: int) -> object:
        if (objection := self.objection(array, True)) is not None:
            raise Objection(objection)
        if array.requires_grad:  # Under no_grad too, since the new tensor outlives that.
            raise Objection("requires grad, but a crosswarp.Tensor carries no gradient; pass its detach()")
        return self.export(array, stream)

    def lender(self, array: Any) -> Any:
        return array.detach()

    def place(self, array: Any) -> object:
        with self._private.without_torch_function():
            return array.data_ptr(), array.dtype, [axis for axis in zip(array.shape, array.stride()) if axis[0] != 1]

    def empty(self, like: Any, shape: Shape, dtype: DLDataType, alignment: int) -> Any:
        element = getattr(self._torch, LIBRARY_NAMES[dtype], None)
        if element is None:
            return None
        # Under a transform, even a constant's result would be a wrapper.
        with self._private.without_transforms():
            if alignment <= (512 if like.is_cuda else 64):  # What PyTorch's allocators promise.
                return like.new_empty(shape, dtype=element)
            size = math.prod(shape)
            room = like.new_empty(size + alignment // element.itemsize, dtype=element)
            return room.narrow(0, -room.untyped_storage().data_ptr() % alignment // element.itemsize, size).view(shape)


def _release_of(library: Any) -> tuple[int, ...]:
    return tuple(map(int, library.__version__.split(".")[:2]))


def numpy_owner(array: Any) -> Any:
    """The array, buffer or other object that owns a NumPy array's memory."""
    while True:
        # What as_strided makes has an array's interface, and its base.
        base = array.obj if isinstance(array, memoryview) else getattr(array, "base", None)
        if base is None or not (isinstance(array, memoryview) or hasattr(array, "__array_interface__")):
            return array
        array = base


def _check_within(reached: _extents.Extent, memory: _extents.Extent | None) -> None:
    if memory is not None and not _extents.contains(memory, reached):
        raise Objection(
            f"reaches bytes {reached[0] - memory[0]} to {reached[1] - memory[0]} of its base, which has "
            f"{memory[1] - memory[0]}; correct its shape and strides, or take the view again if the base was resized"
        )


def source_of(array: Any) -> Any:
    """The library's array that can take this one's memory away: itself, or a crosswarp.Tensor's lender, or None."""
    return getattr(array, "_source", None) if isinstance(array, _native.Tensor) else array


@functools.cache
def producer_for(kind: type) -> Producer:
    if issubclass(kind, _native.Tensor):
        return Owned()
    if kind.__module__.partition(".")[0] in ("jax", "jaxlib") and hasattr(kind, "__dlpack__"):
        return Jax(sys.modules["jax"])
    if "torch" in sys.modules and issubclass(kind, sys.modules["torch"].Tensor):
        return Torch(kind)
    for library, producer in (("numpy", NumPy), ("cupy", CuPy)):
        module = sys.modules.get(library)
        if module is not None and issubclass(kind, module.ndarray):
            return producer(module)
    if getattr(kind, "__cuda_ndarray__", False) and "numba.cuda" in sys.modules:
        return Numba(sys.modules["numba.cuda"])
    return Foreign()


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
