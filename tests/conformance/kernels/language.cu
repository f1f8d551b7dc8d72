// What C++ asks of a device beyond arithmetic: calls, every state space, and variables with initialisers.
#include <cstdint>

__device__ __noinline__ int32_t fibonacci(int32_t n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__global__ void recurse(int32_t* values) { values[threadIdx.x] = fibonacci(values[threadIdx.x]); }

__device__ int32_t twice(int32_t x) { return 2 * x; }
__device__ int32_t square(int32_t x) { return x * x; }
__device__ int32_t negate(int32_t x) { return -x; }
__device__ int32_t (*operations[])(int32_t) = {twice, square, negate};

// One kernel stores a function's address, and another calls it.
__global__ void swap_operations() {
  const auto first = operations[0];
  operations[0] = operations[2];
  operations[2] = first;
}

__global__ void apply_operations(int32_t* values) {
  values[threadIdx.x] = operations[threadIdx.x](values[threadIdx.x]);
}

struct Shape {
  __device__ virtual int32_t area() const = 0;
};

struct Square : Shape {
  __device__ explicit Square(int32_t side) : side(side) {}
  __device__ int32_t area() const override { return side * side; }
  int32_t side;
};

struct Triangle : Square {
  using Square::Square;
  __device__ int32_t area() const override { return side * side / 2; }
};

__device__ __noinline__ int32_t area_of(const Shape& shape) { return shape.area(); }

__global__ void areas(int32_t* values) {
  int32_t& value = values[threadIdx.x];
  value = threadIdx.x % 2 == 0 ? area_of(Square(value)) : area_of(Triangle(value));
}

struct Mixed {
  int8_t small;
  double wide;
  int16_t list[3];
};

__device__ __noinline__ Mixed bump(Mixed mixed, int32_t index) {
  mixed.list[index] += mixed.small;
  mixed.wide *= 2;
  return mixed;
}

__global__ void pass_structs(int32_t* values) {
  const Mixed result = bump({-3, values[threadIdx.x] + 0.5, {10, 20, 30}}, threadIdx.x);
  values[threadIdx.x] = result.list[threadIdx.x] * 100 + static_cast<int32_t>(result.wide);
}

__constant__ int32_t primes[2][3] = {{2, 3, 5}, {7}};
__device__ int32_t tens[] = {10, 20, 30};

struct Entry {
  char tag;
  const char* name;
  const int32_t* place;
};

__device__ Entry entries[] = {{'a', "one", &tens[1]}, {'b', "two", &primes[1][0]}};

__device__ __noinline__ int32_t describe(const int32_t* generic) {
  return *generic * 10 + (__isGlobal(generic) ? 1 : 0) + (__isShared(generic) ? 2 : 0) + (__isLocal(generic) ? 3 : 0) +
         (__isConstant(generic) ? 4 : 0);
}

__global__ void spaces(int32_t index, int32_t* values) {
  __shared__ int32_t shared[3];
  int32_t local[3] = {41, 42, 43};
  shared[index] = 51;
  values[0] = describe(&tens[index]);
  values[1] = describe(&shared[index]);
  values[2] = describe(&local[index]);
  values[3] = describe(&primes[0][index]);
  values[4] = primes[1][index];
  values[5] = *entries[0].place + *entries[index].place;
  values[6] = entries[index].name[1] * 1000 + entries[index].tag;
}

// Every thread of the grid writes its own coordinates.
__global__ void coordinates(int32_t* values) {
  const uint32_t block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const uint32_t thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  uint32_t lane = 0;
  uint32_t below = 0;
  asm("mov.u32 %0, %%laneid; mov.u32 %1, %%lanemask_lt;" : "=r"(lane), "=r"(below));
  values[block * blockDim.x * blockDim.y * blockDim.z + thread] = block * 10000 + lane * 100 + __popc(below);
}

__global__ void histogram(const uint8_t* bytes, int32_t n, int32_t* counts, float* total) {
  for (int32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    atomicAdd(&counts[bytes[i] % 4], 1);
    atomicAdd(total, 1.0f);
  }
}

// The textbook's last warp, which counts on its lanes moving in step.
__global__ void volatile_sum(int32_t* values) {
  __shared__ volatile int32_t sums[64];
  const uint32_t i = threadIdx.x;
  sums[i] = values[i];
  sums[i + 32] = values[i + 32];
  __syncthreads();
#pragma unroll
  for (uint32_t step = 32; step > 0; step /= 2) sums[i] = sums[i] + sums[i + step];
  if (i == 0) values[0] = sums[0];
}
