#include <cstdint>

constexpr unsigned kBlock = 256;

__device__ int64_t own_index() { return int64_t{blockIdx.x} * kBlock + threadIdx.x; }

template <class T>
__global__ void scan_blocks(const T* x, T* y, T* totals, int64_t n) {
  __shared__ T sums[kBlock];
  const int64_t i = own_index();
  T sum = i < n ? x[i] : 0;
  for (unsigned distance = 1; distance < kBlock; distance *= 2) {
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= distance) sum += sums[threadIdx.x - distance];
    __syncthreads();
  }
  if (i < n) y[i] = sum;
  if (threadIdx.x == kBlock - 1) totals[blockIdx.x] = sum;
}

template <class T>
__global__ void add_earlier(const T* x, int64_t distance, T* y, int64_t n) {
  const int64_t i = own_index();
  if (i < n) y[i] = i >= distance ? x[i] + x[i - distance] : x[i];
}

template <class T>
__global__ void add_totals(const T* totals, T* y, int64_t n) {
  const int64_t i = own_index();
  if (i < n && blockIdx.x > 0) y[i] += totals[blockIdx.x - 1];
}
