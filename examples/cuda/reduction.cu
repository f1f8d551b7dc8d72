#include <cooperative_groups.h>

#include <cstdint>

#include "reduce.cuh"

namespace ops {

__device__ inline float total_of(float value) { return value; }
__device__ inline float total_of(float4 value) { return (value.x + value.y) + (value.z + value.w); }

// Two passes in one launch: each block sums its share, and the last to finish sums those. `finished` starts at 0.
template <class Vector>
__global__ void sum(const Vector* __restrict__ x, int64_t count, volatile float* partials, unsigned* finished,
                    float* total) {
  const int64_t step = int64_t{gridDim.x} * blockDim.x;
  float share = 0;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += step) share += total_of(x[i]);
  share = block_sum(share);

  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    partials[blockIdx.x] = share;
    __threadfence();
    is_last = atomicAdd(finished, 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;

  float all = 0;
  for (unsigned i = threadIdx.x; i < gridDim.x; i += blockDim.x) all += partials[i];
  all = block_sum(all);
  if (threadIdx.x == 0) *total = all;
}

// Scales x to unit length. The whole grid waits for the sum of squares.
__global__ void normalize(const float* x, float* y, int64_t count, float* squares) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  float share = 0;
  for (int64_t i = grid.thread_rank(); i < count; i += grid.size()) share += x[i] * x[i];
  share = block_sum(share);
  if (threadIdx.x == 0) atomicAdd(squares, share);
  grid.sync();
  const float scale = 1 / fmaxf(sqrtf(*squares), 1e-12f);
  for (int64_t i = grid.thread_rank(); i < count; i += grid.size()) y[i] = x[i] * scale;
}

}  // namespace ops
