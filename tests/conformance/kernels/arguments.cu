// Kernels that show what they were passed.
#include <cuda_fp16.h>

#include <cstdint>

__device__ int64_t thread_index() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__global__ void echo(bool flag, int8_t small, int32_t word, uint64_t large, __half half, float single, double wide,
                     uint64_t* bits) {
  bits[0] = flag;
  bits[1] = static_cast<uint8_t>(small);
  bits[2] = static_cast<uint32_t>(word);
  bits[3] = large;
  bits[4] = __half_as_ushort(half);
  bits[5] = __float_as_uint(single);
  bits[6] = __double_as_longlong(wide);
}

__global__ void add(const float* x, float* y, int32_t n, float amount) {
  if (const int64_t i = thread_index(); i < n) y[i] = x[i] + amount;
}

__global__ void copy_2d(const float* x, float* y, int64_t rows, int64_t columns, int64_t x_row, int64_t x_column,
                        int64_t y_row, int64_t y_column) {
  const int64_t i = thread_index();
  if (i >= rows * columns) return;
  y[i / columns * y_row + i % columns * y_column] = x[i / columns * x_row + i % columns * x_column];
}

__global__ void split(const float* x, float* low, float* high, int32_t n) {
  const int64_t i = thread_index();
  if (i >= n) return;
  low[i] = x[i];
  high[i] = x[n + i];
}

__global__ void add_optional(const float* x, const float* bias, float* y, int32_t n) {
  if (const int64_t i = thread_index(); i < n) y[i] = x[i] + (bias != nullptr ? bias[i] : 0.0f);
}

__global__ void count(int32_t* first, int32_t* second) {
  atomicAdd(first, 1);
  atomicAdd(second, 1);
}

__global__ void report(int64_t value, int64_t* result) {
  if (thread_index() == 0) *result = value;
}

// Reverses `n` words through dynamic shared memory, beside 16 static bytes.
__global__ void reverse(int32_t* values, int32_t n) {
  extern __shared__ int32_t stage[];
  __shared__ volatile int32_t sizes[4];
  if (threadIdx.x < 4) sizes[threadIdx.x] = n;
  for (int32_t i = threadIdx.x; i < n; i += blockDim.x) stage[i] = values[i];
  __syncthreads();
  for (int32_t i = threadIdx.x; i < n; i += blockDim.x) values[i] = stage[sizes[i % 4] - 1 - i];
}

// Writes only after a delay, so that work which is not ordered after it sees the old value.
__global__ void slow_fill(float value, float* y, int64_t cycles) {
  for (const int64_t start = clock64(); clock64() - start < cycles;) {
  }
  *y = value;
}
