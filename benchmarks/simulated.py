"""kernels/reduce.cu, for Numba's CUDA simulator. NUMBA_ENABLE_CUDASIM must be set when this is imported."""

from typing import Any

import numpy as np
from numba import cuda


def _block_sums(x: Any, sums: Any) -> None:
    partial, thread = cuda.shared.array(256, np.float32), cuda.threadIdx.x
    partial[thread] = x[cuda.blockIdx.x, thread]
    cuda.syncthreads()
    for step in (128, 64, 32, 16, 8, 4, 2, 1):
        if thread < step:
            partial[thread] += partial[thread + step]
        cuda.syncthreads()
    if thread == 0:
        sums[cuda.blockIdx.x] = partial[0]


block_sums = cuda.jit(_block_sums)
