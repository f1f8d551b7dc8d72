"""Compiles two kernels, runs them, and saves them as activations.cwk."""

import crosswarp as cw
import numpy as np
import triton
import triton.language as tl

scale = cw.compile(
    """
    template <class T>
    __global__ void scale(const T* x, T factor, T* y, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] = factor * x[i];
    }
    """,
    signature="scale(x: T[n], factor: T = 2, y: out T[n])",
    entry="scale<T>(x, factor, y, n)",
    types={"T": [np.float32, np.float64]},
    block=256,
    threads="n",
)
x = np.linspace(-1, 1, 5, dtype=np.float32)
print(scale(x))


@triton.jit
def relu_kernel(x, y, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, tl.maximum(tl.load(x + i, mask=i < n), 0), mask=i < n)


relu = cw.compile(
    relu_kernel,
    signature="relu(x: f32[n], y: out f32[n])",
    entry="relu_kernel(x, y, n, 128)",
    grid="cdiv(n, 128)",
)
cw.save("activations.cwk", [scale, relu], version="1.0.0")
print(cw.load("activations.cwk").relu(x))
