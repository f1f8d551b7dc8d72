// What a driver supplies to kernels, and the environment that they run in.
#include <cstdio>
#include <cstdlib>

__global__ void say(const int* number, double real) {
  printf("%u: %d|%5d|%-5x|%+.2f|%lld|%c|%s|%8.3s|%e|%hd|100%%\n", threadIdx.x, *number, *number, 255, real,
         -5000000000LL, 'z', "text", "abcdef", real, static_cast<short>(-2));
}

__global__ void say_badly(int* target) {
  const char* volatile format = "a%nb%qc%\n";
  printf(format, target);
}

__global__ void use_heap(int* y) {
  const int count = threadIdx.x + 1;
  auto* values = static_cast<volatile int*>(malloc(count * sizeof(int)));
  for (int i = 0; i < count; ++i) values[i] = i;
  __syncthreads();
  y[threadIdx.x] = 0;
  for (int i = 0; i < count; ++i) y[threadIdx.x] += values[i];
  free(const_cast<int*>(values));
}

__global__ void halve(const float* x, float* y) { y[blockIdx.x] = x[blockIdx.x] * 0.5F; }
