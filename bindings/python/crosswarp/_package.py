from __future__ import annotations

import copyreg
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar
from weakref import WeakValueDictionary

from crosswarp import _native
from crosswarp._errors import PackageError
from crosswarp._tensor import parse_device


class Package:
    """An open package, from `load`. Its only attributes are its kernels; `info` tells the rest."""

    __module__ = "crosswarp"
    # Kernels are kept in __dict__ once they have been asked for. The slots' names are none of theirs.
    __slots__ = ("__dict__", "__names__", "__native__", "__weakref__")

    def __init__(self, native: _native.Package) -> None:
        self.__native__ = native
        self.__names__ = frozenset(native.kernel_names)

    def __getitem__(self, name: str) -> _native.Kernel:
        kernels: dict[str, _native.Kernel] = self.__dict__
        if name not in kernels:
            if name not in self.__names__:
                raise KeyError(f"{self.__native__.name} has no kernel {name!r}; it has {', '.join(self)}")
            kernel = self.__native__.kernel(name)
            kernel._package = self.__native__
            kernels[name] = kernel
        return kernels[name]

    def __getattr__(self, name: str) -> _native.Kernel:
        if name.startswith("__"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as missing:
            raise AttributeError(*missing.args) from None

    def __contains__(self, name: object) -> bool:
        return name in self.__names__

    def __iter__(self) -> Iterator[str]:
        return iter(self.__native__.kernel_names)

    def __dir__(self) -> list[str]:
        return list(self)

    def __reduce__(self) -> tuple[object, ...]:
        return _opened, (_Contents.of(self.__native__),)

    def __repr__(self) -> str:
        return f"<crosswarp.Package {self.__native__.name} {self.__native__.version}: {', '.join(self)}>"


class _Contents:
    """A package as pickle and copy see it. While they work there is one for each, so its bytes are written once."""

    _alive: ClassVar[WeakValueDictionary[int, _Contents]] = WeakValueDictionary()

    def __init__(self, native: _native.Package) -> None:
        self.native = native

    @classmethod
    def of(cls, native: _native.Package) -> _Contents:
        return cls._alive.setdefault(id(native), cls(native))

    def __getstate__(self) -> bytes:
        return self.native.data()

    def __setstate__(self, data: bytes) -> None:
        self.native = _native.Package.open_memory(data)

    def __deepcopy__(self, memo: object) -> _Contents:
        return self  # A package never changes, so a copy shares its loaded code.


# Pickles name these two and _Contents, so they must stay.
def _opened(contents: _Contents) -> Package:
    return Package(contents.native)


def _kernel_of(contents: _Contents, name: str) -> _native.Kernel:
    return Package(contents.native)[name]


copyreg.pickle(_native.Kernel, lambda kernel: (_kernel_of, (_Contents.of(kernel._package), kernel.__name__)))


@dataclass(frozen=True)
class PackageInfo:
    """What `info` returns."""

    name: str
    version: str
    digest: str
    """Of the whole file, as "sha256:..." in a reference."""
    kernels: dict[str, str]
    """Each kernel's signature, with a line for each overload."""
    unavailable: dict[str, str]
    """Why, for each kernel that this release cannot run."""


def _encoded(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise PackageError(f"cannot read {text!r}: it holds a null character")
    return encoded


def _is_path(text: str) -> bool:
    return "/" in text or text.endswith(".cwk") or "." in text.partition("@")[0]


def load(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview, *, lock: str | os.PathLike[str] | None = None
) -> Package:
    """Opens a package, from its path, its bytes or a reference. None of it is run, and CUDA is not started.

    A string is a path if it has a "/", ends in ".cwk", or has a "." with no "@" before it. Any other is a reference,
    such as "demo" or "demo@^1.2", to a registered or stored package. `lock` is a lock file, which must pin it.
    Without one, a crosswarp.lock in the working folder pins the stored packages whose references it lists.
    """
    if isinstance(source, str) and not _is_path(source):
        return Package(_native.Package.resolve(_encoded(source), None if lock is None else _encoded(lock)))
    if lock is not None:
        raise PackageError("a lock file pins references, but a path or bytes were given")
    if isinstance(source, (bytes, bytearray, memoryview)):
        return Package(_native.Package.open_memory(bytes(source)))
    return Package(_native.Package.open(_encoded(source)))


def register(package: Package) -> None:
    """Lets references find a package, ahead of any stored one, for as long as this process runs."""
    if not isinstance(package, Package):
        raise TypeError(f"register takes what load returns, not {type(package).__name__}")
    package.__native__.register()


def preload(kernels: Package | _native.Kernel, device: str) -> None:
    """Loads the code of a kernel, or of all a package's, on "cpu", "cuda" or "cuda:N", so that no call has to.

    On a GPU, loading waits for all the kernels that are running there.
    """
    if not isinstance(kernels, (Package, _native.Kernel)):
        raise TypeError(f"preload takes a package or a kernel, not {type(kernels).__name__}")
    for kernel in [kernels[name] for name in kernels] if isinstance(kernels, Package) else [kernels]:
        _native.preload(kernel, parse_device(device))


def info(package: Package) -> PackageInfo:
    """A package's name, version, digest and signatures."""
    native = package.__native__
    described = PackageInfo(native.name, native.version, native.digest(), {}, {})
    for name in package:
        try:
            described.kernels[name] = native.signature(name)
        except PackageError as error:
            described.unavailable[name] = str(error)
    return described
