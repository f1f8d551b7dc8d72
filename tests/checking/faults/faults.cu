// With BUG each kernel has one fault, on the line that is marked with its kind and its argument. Without, it has none.
#include <cstdint>

constexpr int kBlock = 64;
constexpr unsigned kAll = 0xffffffff;

__device__ int place() { return blockIdx.x * kBlock + threadIdx.x; }

template <bool BUG>
__global__ void reads_next(const float* x, float* y, int n) {
  int i = place();
  if (i >= n) return;
  y[i] = BUG || i + 1 < n ? x[i + 1] : 0;  // reads_next: bounds x
}

template <bool BUG>
__global__ void vector_tail(float* y, int n) {
  int i = 4 * place();
  if (BUG ? i < n : i <= n - 4) {
    *reinterpret_cast<float4*>(y + i) = {1, 1, 1, 1};  // vector_tail: bounds y
  } else {
    for (; i < n; ++i) y[i] = 1;
  }
}

template <bool BUG>
__global__ void ignores_pitch(const float* x, float* y, int pitch, int d) {
  int row = blockIdx.x;
  for (int i = threadIdx.x; i < d; i += kBlock) {
    y[row * d + i] = x[row * (BUG ? d : pitch) + i];  // ignores_pitch: gap x
  }
}

template <bool BUG>
__global__ void short_halo(const float* x, float* y, int n) {
  __shared__ float tile[BUG ? kBlock : kBlock + 1];
  int i = place();
  tile[threadIdx.x + 1] = i < n ? x[i] : 0;  // short_halo: shared-bounds
  if (threadIdx.x == 0) tile[0] = 0;
  __syncthreads();
  if (i < n) y[i] = tile[threadIdx.x];
}

template <bool BUG>
__global__ void small_table(const unsigned char* keys, float* y, int n) {
  int i = place();
  if (i >= n) return;
  volatile float table[8];
  for (int k = 0; k < 8; ++k) table[k] = k * i;
  y[i] = table[keys[i] % (BUG ? 9 : 8)];  // small_table: local-bounds
}

template <bool BUG>
__global__ void assumes_alignment(const float* x, float* y, int n) {
  int i = place();
  if (i >= n) return;
  if (BUG || reinterpret_cast<uintptr_t>(x) % sizeof(float2) == 0) {
    float2 pair = reinterpret_cast<const float2*>(x)[i];  // assumes_alignment: misaligned x
    y[i] = pair.x + pair.y;
  } else {
    y[i] = x[2 * i] + x[2 * i + 1];
  }
}

template <bool BUG>
__global__ void swaps_buffers(const float* x, float* y, int n, int steps) {
  int i = place();
  if (i >= n) return;
  y[i] = x[i];
  for (int step = 0; step < steps; ++step) {
    float* to = BUG && step % 3 == 1 ? const_cast<float*>(x) : y;
    to[i] = y[i] / 2;  // swaps_buffers: read-only x
  }
}

template <bool BUG>
__global__ void wrong_tile(float* y, int n) {
  int i = (BUG ? gridDim.x - 1 - blockIdx.x : blockIdx.x) * kBlock + threadIdx.x;
  if (i < n) y[i] = i;  // wrong_tile: partition y
}

template <bool BUG>
__global__ void odd_tail(float* y, int n) {  // odd_tail: unwritten y
  int i = 2 * place();
  if (i + 1 < n) y[i] = y[i + 1] = 1;
  if (!BUG && i + 1 == n) y[i] = 1;
}

template <bool BUG>
__global__ void adds_to_output(const float* x, float* y, int n) {
  int i = place();
  if (i < n) y[i] = (BUG ? y[i] : 0) + x[i];  // adds_to_output: uninitialised y
}

template <bool BUG>
__global__ void no_barrier(const float* x, float* y, int n) {
  __shared__ float tile[kBlock];
  int i = place();
  tile[threadIdx.x] = i < n ? x[i] : 0;
  if (!BUG) __syncthreads();
  if (i < n) y[i] = tile[kBlock - 1 - threadIdx.x];  // no_barrier: shared-race
}

template <bool BUG>
__global__ void reuses_tile(const float* x, float* y, int n) {
  __shared__ float tile[kBlock];
  float sum = 0;
  for (int start = 0; start < n; start += kBlock) {
    int i = start + threadIdx.x;
    tile[threadIdx.x] = i < n ? x[i] : 0;  // reuses_tile: shared-race
    __syncthreads();
    sum += tile[kBlock - 1 - threadIdx.x];
    if (!BUG) __syncthreads();
  }
  y[threadIdx.x] = sum;
}

template <bool BUG>
__global__ void trusts_lockstep(const float* x, float* y) {
  __shared__ float sums[32];
  int lane = threadIdx.x;
  sums[lane] = x[lane];
  for (int step = 16; step > 0; step /= 2) {
    if (!BUG) __syncwarp();
    if (lane < step) sums[lane] += sums[lane + step];  // trusts_lockstep: shared-race
  }
  if (lane == 0) *y = sums[0];
}

template <bool BUG>
__global__ void lost_update(const float* x, float* total) {
  if (threadIdx.x != 0) return;
  if (BUG) {
    *total += x[blockIdx.x];  // lost_update: global-race total
  } else {
    atomicAdd(total, x[blockIdx.x]);
  }
}

template <bool BUG>
__global__ void no_fence(const float* x, float* parts, unsigned* done, float* total) {
  if (threadIdx.x != 0) return;
  parts[blockIdx.x] = 2 * x[blockIdx.x];
  if (!BUG) __threadfence();
  if (atomicAdd(done, 1) != gridDim.x - 1) return;
  if (!BUG) __threadfence();
  float sum = 0;
  for (int i = 0; i < gridDim.x; ++i) sum += parts[i];  // no_fence: global-race parts
  *total = sum;
}

template <bool BUG>
__global__ void divergent_barrier(const float* x, float* y, int n) {
  int i = place();
  if (!BUG || i < n) __syncthreads();  // divergent_barrier: barrier
  if (i < n) y[i] = x[i];
  __syncthreads();
}

template <bool BUG>
__global__ void absent_lanes(const float* x, float* y, int n) {
  int i = place();
  float mine = i < n ? x[i] : 0;
  if (!BUG || i < n) mine += __shfl_xor_sync(kAll, mine, 1);  // absent_lanes: warp
  __syncthreads();
  if (i < n) y[i] = mine;
}

template <bool BUG>
__global__ void short_mask(const float* x, unsigned* y) {
  y[threadIdx.x] = __ballot_sync(BUG ? 0xffff : kAll, x[threadIdx.x] > 0);  // short_mask: warp
}
