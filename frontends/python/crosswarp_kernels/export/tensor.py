"""The tensor that a wrapper is traced with. It has no elements: it is a View, and answers questions about that.

Its other methods are added from operations.py. Whatever is left of torch.Tensor's is refused.
"""

from __future__ import annotations

import math
from typing import Any, NoReturn

import torch

from ..algebra import Expr, apply
from ..protocol import TORCH_DTYPES
from ..symbolic import Number
from .record import View
from .tracer import tracer
from .views import axis_of, contiguity, numbers

DEVICE = torch.device("cuda", 0)
DTYPES = {getattr(torch, theirs): ours for ours, theirs in TORCH_DTYPES.items()}
_Base: Any = torch.Tensor


def dtype_name(dtype: torch.dtype) -> str:
    return DTYPES.get(dtype) or tracer().refuse(f"a Triton kernel's contract has no dtype for {dtype}")


class Size(tuple[Any, ...]):
    def numel(self) -> Any:
        return math.prod(self)

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        return Size(found) if isinstance(key, slice) else found

    def __add__(self, other: Any) -> Size:
        return Size((*self, *other))


class Traced(_Base):  # type: ignore[misc]
    traced: View
    epoch: int  # Of its buffer, when it was made.
    attributes: tuple[str, ...] = ()  # Those that the example's tensor has been given.
    requires_grad = False
    device = DEVICE
    layout = torch.strided
    is_cuda = True
    is_cpu = is_meta = is_xpu = is_mps = is_sparse = is_nested = is_quantized = False

    @classmethod
    def of(cls, view: View) -> Traced:
        with torch._C.DisableTorchFunction():
            made: Traced = torch.Tensor._make_subclass(cls, torch.Tensor())
        made.traced, made.epoch = view, tracer().epochs[view.buffer]
        return made

    def __getattr__(self, name: str) -> NoReturn:
        if name in self.attributes:
            tracer().refuse(f"a call cannot pass a tensor's attribute {name}: make it an argument")
        raise AttributeError(f"'Tensor' object has no attribute '{name}'")

    @property
    def dtype(self) -> Any:
        return getattr(torch, TORCH_DTYPES[self.traced.buffer.dtype])

    @property
    def shape(self) -> Size:
        return Size(numbers(self.traced.shape))

    @property
    def ndim(self) -> int:
        return len(self.traced.shape)

    @property
    def itemsize(self) -> int:
        return int(self.dtype.itemsize)

    @property
    def nbytes(self) -> Any:
        return self.numel() * self.itemsize

    def dim(self) -> int:
        return self.ndim

    def size(self, dim: Any = None) -> Any:
        return self.shape if dim is None else self.shape[axis_of(dim, self.ndim)]

    def stride(self, dim: Any = None) -> Any:
        strides = tuple(
            Number(tracer(), it, is_stride=True) if isinstance(it, Expr) else it for it in self.traced.strides
        )
        return strides if dim is None else strides[axis_of(dim, self.ndim)]

    def numel(self) -> Any:
        return self.shape.numel()

    def element_size(self) -> int:
        return self.itemsize

    def is_contiguous(self, memory_format: Any = torch.contiguous_format) -> bool:
        if memory_format is not torch.contiguous_format:
            tracer().refuse(f"{memory_format} cannot be exported: permute the tensor instead")
        return bool(tracer().made(contiguity(self.traced)))

    def is_floating_point(self) -> bool:
        return bool(self.dtype.is_floating_point)

    def is_complex(self) -> bool:
        return False

    def get_device(self) -> int:
        return 0

    def data_ptr(self) -> _Address:
        return _Address(self)

    def requires_grad_(self, requires_grad: bool = True) -> Traced:
        self.requires_grad = requires_grad
        return self

    def __len__(self) -> int:
        return int(self.shape[0])

    def __iter__(self) -> Any:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<a traced tensor of {self.dtype}>"

    def __format__(self, spec: str) -> str:
        return repr(self)

    ndimension, nelement = dim, numel


class _Address:
    """It can only be asked whether it is aligned, which then becomes a condition."""

    def __init__(self, tensor: Traced) -> None:
        self._tensor = tensor

    def __mod__(self, alignment: Any) -> int:
        view = self._tensor.traced
        [offset] = numbers([apply("*", view.offset, self._tensor.itemsize)])
        if type(alignment) is not int or alignment.bit_count() != 1 or alignment > 256:
            self._refuse()
        known = tracer().trace.alignments
        known[view.buffer] = max(known.get(view.buffer, 1), alignment)
        return offset % alignment  # type: ignore[no-any-return]

    def __and__(self, mask: Any) -> Any:
        return self % (mask + 1)

    def _refuse(self, *_: object) -> NoReturn:
        tracer().refuse("this uses a tensor's address, which only a launch has: pass the tensor itself to the kernel")

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __add__ = __sub__ = __bool__ = __index__ = __hash__ = _refuse
    __repr__ = _refuse
