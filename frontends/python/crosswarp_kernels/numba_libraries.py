"""The device functions that Numba links into a kernel by itself. They are CUDA C++, which it gives to NVRTC."""

from __future__ import annotations

import functools
import os
import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

from cuda.bindings import nvrtc as library
from numba.cuda import dispatcher
from numba.cuda.cudadrv import nvrtc

from .protocol import Refusal

_WITH_SHIMS = ("cuda_fp16", "cuda_bf16", "cuda_fp8")

# Numba takes these two from cudadevrt, which has no PTX.
_GRID_FUNCTIONS = ("cudaCGGetIntrinsicHandle", "cudaCGSynchronize")
_GRID = """
#include <cooperative_groups.h>
extern "C" __device__ unsigned long long crosswarp_cudaCGGetIntrinsicHandle(int) { return 0; }
extern "C" __device__ int crosswarp_cudaCGSynchronize(unsigned long long, int) {
  if (!cooperative_groups::this_grid().is_valid())
    __assertfail("a grid barrier needs `cooperative = true` in the kernel's contract", "Numba", 1, "sync", 1);
  cooperative_groups::this_grid().sync();
  return 0;
}
"""


def libraries_for(ptx: str, capability: tuple[int, int]) -> list[str]:
    """PTX modules that define what `ptx` calls, and perhaps more."""
    texts = []
    for name in _WITH_SHIMS:
        # It holds a function for each operation that has been compiled so far.
        shims = getattr(sys.modules.get(f"numba.cuda._internal.{name}"), "shim_stream", None)
        if shims is not None and any(function in ptx for function in shims._keys):
            texts.append(shims.getvalue())
    if any(function in ptx for function in dispatcher.reshape_funcs):
        texts.append(Path(dispatcher.__file__).with_name("reshape_funcs.cu").read_text(encoding="utf-8"))
    if any(function in ptx for function in _GRID_FUNCTIONS):
        texts.append(_GRID)
    return [_compiled(text, capability) for text in texts]


@functools.cache
def _compiled(text: str, capability: tuple[int, int]) -> str:
    with patch.object(nvrtc, "Program", _Program):
        code: str = nvrtc.compile(text, "numba.cu", capability)[0]
    # CUDA's headers declare the real ones, so the source cannot use those names.
    return code.replace("crosswarp_cudaCG", "cudaCG")


class _Program:
    """In place of cuda.core's, which needs a driver before it gives PTX. Numba chooses the headers."""

    def __init__(self, text: str, _language: str, options: Any) -> None:
        self._text = text
        self._flags = [f"-arch={options.arch.replace('sm', 'compute')}", "-rdc=true"]
        self._flags += [f"-I{folder}" for folder in options.include_path]

    def compile(self, *_: object, **__: object) -> str:
        program = library.nvrtcCreateProgram(self._text.encode(), b"numba.cu", 0, [], [])[1]
        try:
            (status,) = library.nvrtcCompileProgram(program, len(self._flags), list(map(os.fsencode, self._flags)))
            if status != library.nvrtcResult.NVRTC_SUCCESS:
                log = _fetched(program, library.nvrtcGetProgramLogSize, library.nvrtcGetProgramLog)
                raise Refusal(f"NVRTC cannot compile Numba's own device functions:\n{log}")
            return _fetched(program, library.nvrtcGetPTXSize, library.nvrtcGetPTX)
        finally:
            library.nvrtcDestroyProgram(program)


def _fetched(program: Any, measure: Any, fetch: Any) -> str:
    text = bytearray(measure(program)[1])
    fetch(program, text)
    return text.decode(errors="replace").rstrip("\0")
