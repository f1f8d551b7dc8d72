#include <cstdint>

template <class T>
struct Matrix {
  T* data;
  int64_t down;
  int64_t across;

  __device__ T& own() const { return data[blockIdx.x * down + threadIdx.x * across]; }
};

__global__ void mix(Matrix<const int32_t> a, Matrix<const int32_t> b, int32_t k, Matrix<int32_t> y) {
  y.own() = (a.own() * 3 + b.own() + k) & 0xFFFF;
}

__global__ void bump(Matrix<int32_t> x, int32_t k) { x.own() = (x.own() * 5 + k) & 0xFFFF; }

__global__ void tally(const int32_t* x, int64_t down, int64_t across, int32_t* totals) {
  atomicAdd(&totals[threadIdx.x], x[blockIdx.x * down + threadIdx.x * across]);
}
