// As one would write them in C++: 32-bit indices, no bounds checks, __restrict__, and CUB for a block's reduction.
#include <cuda_fp16.h>

#include <cub/block/block_reduce.cuh>

constexpr int kBlock = 256;
constexpr int kTile = 16;

__global__ void vecadd(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

__global__ void matmul(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int m, int k,
                       int n) {
  __shared__ float tile_a[kTile][kTile], tile_b[kTile][kTile];
  int y = threadIdx.y, x = threadIdx.x;
  int row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sum = 0;
  for (int start = 0; start < k; start += kTile) {
    tile_a[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    tile_b[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int i = 0; i < kTile; ++i) sum += tile_a[y][i] * tile_b[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}

__global__ void transpose(const float* __restrict__ x, float* __restrict__ y, int m, int n) {
  __shared__ float tile[32][33];
  int row = blockIdx.x * 32 + threadIdx.y, column = blockIdx.y * 32 + threadIdx.x;
  for (int i = 0; i < 32; i += 8) {
    if (row + i < m && column < n) tile[threadIdx.y + i][threadIdx.x] = x[(row + i) * n + column];
  }
  __syncthreads();
  row = blockIdx.y * 32 + threadIdx.y, column = blockIdx.x * 32 + threadIdx.x;
  for (int i = 0; i < 32; i += 8) {
    if (row + i < n && column < m) y[(row + i) * m + column] = tile[threadIdx.x][threadIdx.y + i];
  }
}

__global__ void row_sums(const float* __restrict__ x, float* __restrict__ sums, int m, int n) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (row >= m) return;
  float sum = 0;
  for (int i = lane; i < n; i += 32) sum += x[row * n + i];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  if (lane == 0) sums[row] = sum;
}

__global__ void row_norms(const float* __restrict__ x, float* __restrict__ norms, int n) {
  using Reduction = cub::BlockReduce<float, kBlock>;
  __shared__ Reduction::TempStorage storage;
  const float* row = x + blockIdx.x * n;
  float sum = 0;
  for (int i = threadIdx.x; i < n; i += kBlock) sum += row[i] * row[i];
  sum = Reduction(storage).Sum(sum);
  if (threadIdx.x == 0) norms[blockIdx.x] = sqrtf(sum);
}

__global__ void histogram(const unsigned char* __restrict__ bytes, unsigned* counts, int n) {
  __shared__ unsigned bins[kBlock];
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * kBlock + threadIdx.x; i < n; i += gridDim.x * kBlock) atomicAdd(&bins[bytes[i]], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}

template <class T, class Function>
__device__ void map(const T* __restrict__ x, T* __restrict__ y, int n, Function function) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = function(x[i]);
}

template <class T>
__global__ void swish(const T* __restrict__ x, T* __restrict__ y, float beta, int n) {
  map(x, y, n, [=](float value) { return value / (1 + expf(-beta * value)); });
}
