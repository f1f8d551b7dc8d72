from __future__ import annotations

import math
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from crosswarp import _dtypes, _native, _producers
from crosswarp._errors import ContractError, Objection

_CPU, _CUDA = 1, 2
_NO_ORDERING = -1


@dataclass(frozen=True)
class Ownership:
    """What `Tensor.ownership` returns."""

    origin: str
    """"allocated" or "imported"."""
    writable: bool
    pending_reads: int
    pending_writes: int


def parse_device(device: str) -> tuple[int, int]:
    """DLPack's type and number."""
    gpu = re.fullmatch(r"cuda(?::(\d{1,4}))?", device)
    if not gpu and device != "cpu":
        raise ContractError(f"device is {device!r}, but must be 'cpu', 'cuda' or 'cuda:N'")
    return (_CUDA, int(gpu[1] or 0)) if gpu else (_CPU, 0)


def _bytes_of(host: Any) -> memoryview:
    if isinstance(producer := _producers.producer_for(host.__class__), _producers.NumPy):
        try:
            producer.check(host)
        except Objection as objection:
            raise ContractError(f"the host's array {objection}") from None
    try:
        view = memoryview(host)
    except TypeError:
        kind = type(host).__name__
        raise ContractError(f"the host's memory is a {kind}, but must be a NumPy array or another buffer") from None
    if not view.c_contiguous:
        raise ContractError(f"the host's memory has strides {list(view.strides or ())}, but must be contiguous")
    if view.format[0] in ">!" and view.itemsize > 1:
        raise ContractError("the host's memory is big-endian, but must be little-endian; convert it with astype()")
    return view


class Tensor(_native.Tensor):
    """Memory that Crosswarp keeps alive, and whose launches, copies and exports it orders across streams."""

    __module__ = "crosswarp"

    # Where the memory is a PyTorch or NumPy array's: an alias of that, and the same anchored. Launches read the second.
    _source: Any = None
    _lender: _native.Anchors | None = None

    def __new__(cls, native: _native.Tensor) -> Tensor:
        return super().__new__(cls)

    def __reduce__(self) -> str:
        raise TypeError("a crosswarp.Tensor cannot be pickled; use copy_to_host")

    @classmethod
    def allocate(cls, shape: Sequence[int], dtype: str, device: str) -> Tensor:
        """Row-major and uninitialised. `dtype` is a contract's, as in "f32"; `device` is "cpu", "cuda" or "cuda:N"."""
        if dtype not in _dtypes.BY_NAME:
            raise ContractError(f"dtype is {dtype!r}, but must be one of {', '.join(_dtypes.BY_NAME)}")
        return cls(_native.allocate(list(shape), _dtypes.BY_NAME[dtype], parse_device(device)))

    @classmethod
    def from_host(cls, host: Any, device: str) -> Tensor:
        """A copy of a contiguous NumPy array, with its shape and dtype."""
        like = cls.from_dlpack(host)
        tensor = cls.allocate(like.shape, like.dtype, device)
        tensor._fill(host, "Tensor.from_host", is_new=True)
        return tensor

    @classmethod
    def from_dlpack(cls, array: Any) -> Tensor:
        """Shares another library's array. Work that the library does on it later is not tracked."""
        if isinstance(array, Tensor):
            return array._share(array)
        producer = _producers.producer_for(array.__class__)
        try:
            known = producer.stream(array)
            stream = known if isinstance(known, int) else 0
            capsule = producer.share(array, stream)
        except Objection as objection:
            raise ContractError(f"the array {objection}") from None
        except BufferError as error:
            raise ContractError(f"the array cannot be passed through DLPack: {error}") from error
        tensor = cls(_native.consume(capsule, stream))
        if (source := producer.lender(array)) is not None:
            tensor._source, tensor._lender = source, _native.Anchors()
            tensor._lender.add(source, "shares the memory of an array that", True)
        return tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._layout()[0])

    @property
    def dtype(self) -> str:
        dlpack = self._layout()[1]
        return _dtypes.NAMES.get(dlpack, str(dlpack))

    @property
    def device(self) -> str:
        return f"cuda:{self._layout()[2][1]}" if _producers.is_on_gpu(self) else "cpu"

    @property
    def nbytes(self) -> int:
        shape, (_, bits, lanes), _ = self._layout()
        return math.prod(shape) * bits * lanes // 8

    def ownership(self) -> Ownership:
        """As it is now: pending work finishes in its own time."""
        imported, writable, reads, writes = self._ownership()
        return Ownership("imported" if imported else "allocated", writable, reads, writes)

    def copy_from_host(self, host: Any) -> None:
        """Fills it from a contiguous buffer of `nbytes` bytes, such as a NumPy array. Blocks until that is done."""
        self._fill(host, "Tensor.copy_from_host", is_new=False)

    def copy_to_host(self, host: Any) -> None:
        """The reverse of `copy_from_host`."""
        view = _bytes_of(host)
        if view.readonly:
            raise ContractError("the host's memory is read-only, but the copy writes it")
        self._check_lender()
        if (recording := _native.recorder()) is not None:
            recording.add_read("Tensor.copy_to_host", self, host)
        self._copy(view, True)

    def freeze(self) -> None:
        """Makes it read-only for good, and with it every piece or whole that shares an element."""
        self._freeze()

    def split(self, sizes: Sequence[int], axis: int = 0) -> list[Tensor]:
        """Pieces that share its memory, and can be written side by side."""
        return [self._share(piece) for piece in self._split(list(sizes), axis)]

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._layout()[2]

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a crosswarp.Tensor is exported in place, on its own device")
        versioned = max_version is not None and max_version[0] >= 1
        if not versioned and not self.ownership().writable:
            raise BufferError("a read-only tensor needs a consumer of DLPack 1.0 or later, which can be told so")
        self._check_lender()
        # A graph goes on to see what PyTorch does with the memory, but not what another consumer does.
        recording = _native.recorder()
        if recording is not None and not sys._getframe(1).f_globals.get("__name__", "").startswith("torch."):
            recording.add_read("Tensor.__dlpack__", self, None)
        return self._export(0 if stream is None or stream == _NO_ORDERING else stream, versioned)

    def _share(self, part: _native.Tensor) -> Tensor:
        tensor = Tensor(part)
        tensor._source, tensor._lender = self._source, self._lender
        return tensor

    def _fill(self, host: Any, method: str, is_new: bool) -> None:
        view = _bytes_of(host)
        self._check_lender()
        if (recording := _native.recorder()) is not None:
            recording.add_write(method, self, host, is_new)
        self._copy(view, False)
        if self._lender is not None:
            self._lender.mark_written()

    def _check_lender(self) -> None:
        if self._lender is not None and (objection := self._lender.objection()):
            raise ContractError(f"the tensor {objection}")

    def __repr__(self) -> str:
        return f"<crosswarp.Tensor {self.dtype}{list(self.shape)} on {self.device}>"
