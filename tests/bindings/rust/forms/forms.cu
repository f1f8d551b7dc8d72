#include <cstdint>

template <class T>
__global__ void affine(const T* x, const T* bias, T gain, T* y, int n) {
  const int i = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (i < n) y[i] = (gain * x[i]) + (bias != nullptr ? bias[i] : 0);
}

// Stores bytes that are no valid bool.
__global__ void bytes(const uint8_t* x, void* y, int n) {
  const int i = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (i < n) static_cast<uint8_t*>(y)[i] = x[i];
}

// It reads `x` late, so that memory which was freed or reused too soon would show.
__global__ void slow(int64_t cycles, const volatile int64_t* x, int64_t* y) {
  for (const int64_t start = clock64(); clock64() - start < cycles;) {
  }
  *y = *x + 1;
}
