#include <cstdint>

__global__ void scale(const float* x, float by, float* y, int64_t n) {
  const int64_t i = (int64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  if (i < n) y[i] = by * x[i];
}
