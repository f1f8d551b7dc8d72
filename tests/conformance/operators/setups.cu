#include <cstdint>

__constant__ float weights[4];

__global__ void weigh(float* y) { y[threadIdx.x] *= weights[threadIdx.x]; }

__global__ void tickets(int32_t* counter, int32_t* highest) { atomicMax(highest, atomicAdd(counter, 1) + 1); }

__global__ void tell(int64_t value, int64_t* result) { *result = value; }

__global__ void address_of(const float* x, int64_t* result) { *result = reinterpret_cast<int64_t>(x); }

__global__ void square(const float* x, float* y, float* twice) {
  const float value = x[blockIdx.x];
  y[blockIdx.x] = value * value;
  if (twice != nullptr) twice[blockIdx.x] = 2 * value;
}

__global__ void times(const float* a, const float* b, float* y) { y[blockIdx.x] = a[blockIdx.x] * b[blockIdx.x]; }

__global__ void times_in_place(float* a, const float* b) { a[blockIdx.x] *= b[blockIdx.x]; }

__global__ void exp_in_place(float* x) { x[blockIdx.x] = expf(x[blockIdx.x]); }
