"""Call packaged GPU kernels, checked against their contracts.

    demo = crosswarp.load("demo.cwk")
    demo.saxpy(2.0, x, y)

Importing this imports no array library, and does not start CUDA.
"""

from crosswarp import _native
from crosswarp._check import check
from crosswarp._checking import checking
from crosswarp._compile import build, compile, save
from crosswarp._errors import BuildError, ContractError, Error, KernelError, PackageError
from crosswarp._graph import Graph
from crosswarp._native import Kernel, gpu_count
from crosswarp._package import Package, PackageInfo, info, load, preload, register
from crosswarp._tensor import Ownership, Tensor

__version__: str = _native.VERSION

__all__ = [
    "BuildError",
    "ContractError",
    "Error",
    "Graph",
    "Kernel",
    "KernelError",
    "Ownership",
    "Package",
    "PackageError",
    "PackageInfo",
    "Tensor",
    "build",
    "check",
    "checking",
    "compile",
    "gpu_count",
    "info",
    "load",
    "preload",
    "register",
    "save",
]
