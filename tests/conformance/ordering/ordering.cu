// Kernels whose results show whether they ran in order.
#include <cstdint>

__device__ void stall(int64_t cycles) {
  for (const int64_t start = clock64(); clock64() - start < cycles;) {
  }
}

// No two steps commute, and each block reads what another wrote.
__device__ void step(const int64_t* x, int64_t key, int64_t* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = (3 * x[n - 1 - i] + key) % 1000003;
}

__global__ void advance(const int64_t* x, int64_t key, int64_t* y, int n) { step(x, key, y, n); }

__global__ void advance_cached(const int64_t* x, int64_t key, int64_t* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = (3 * __ldg(&x[n - 1 - i]) + key) % 1000003;
}

// It lets the next kernel start at once, and writes only after a delay.
__global__ void advance_late(const int64_t* x, int64_t key, int64_t* y, int n, int64_t cycles) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  stall(cycles);
  step(x, key, y, n);
}

__global__ void read_at(const int64_t* x, int offset, int64_t* y) { *y = x[offset]; }

__global__ void read_through(const uint64_t* table, int64_t* y) { *y = *reinterpret_cast<const int64_t*>(*table); }

__device__ int64_t hidden;

__global__ void hide(int64_t value, int64_t cycles) {
  stall(cycles);
  hidden = value;
}

__global__ void reveal(int64_t* y) { *y = hidden; }

__global__ void await(const volatile int64_t* flag) {
  while (*flag == 0) {
  }
}
