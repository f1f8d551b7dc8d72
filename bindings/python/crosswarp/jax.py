"""A package's kernels as JAX functions, which work under `jit`, `vmap` and `grad`.

ops = crosswarp.jax.register(package)
"""

from __future__ import annotations

import functools
from types import SimpleNamespace
from typing import Any

import jax

from crosswarp import _native
from crosswarp._jax_call import TARGET, Launcher
from crosswarp._jax_gradients import Function
from crosswarp._package import Package, info

__all__ = ["register"]


def register(package: Package) -> Any:
    """Gives an object whose attributes are the package's kernels. Each returns the tensors that its kernel writes."""
    if not isinstance(package, Package):
        raise TypeError(f"register takes a package, from crosswarp.load, but got {package!r}")
    _register_handlers()
    described = info(package)
    functions = {name: Function(Launcher(described, package[name])) for name in described.kernels}
    for name, function in functions.items():
        function.backward = functions.get(_native.backward(package[name]))
    return SimpleNamespace(**functions)


@functools.cache
def _register_handlers() -> None:
    """JAX holds back the GPU's until that backend starts."""
    jax.ffi.register_ffi_target(TARGET, _native.xla_handler(False), platform="cpu")
    jax.ffi.register_ffi_target(TARGET, _native.xla_handler(True), platform="CUDA")
