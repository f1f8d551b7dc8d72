// With BUG each kernel has one fault, on the line that is marked with its kind and its argument. Without, it has none.
// None shows on a small call with tidy values for an A100.
#include <cstdint>
#include <type_traits>

template <bool BUG>
__global__ void hopper_branch(float* y) {
#if __CUDA_ARCH__ >= 900
  y[threadIdx.x + (BUG ? 1 : 0)] = 2;  // hopper_branch: bounds y
#else
  y[threadIdx.x] = 1;
#endif
}

template <bool BUG>
__global__ void wraps_inside(const float* x, float* y) {
  const std::conditional_t<BUG, uint32_t, uint64_t> row = blockIdx.x;
  y[row] = x[row * 4096 + 1];  // wraps_inside: wrap x
}

template <bool BUG>
__global__ void wraps_stride(const float* x, float* y, int pitch) {
  const std::conditional_t<BUG, int, int64_t> row = threadIdx.x;
  y[row] = x[row * pitch];  // wraps_stride: wrap x
}

template <bool BUG>
__global__ void wraps_lookup(const float* table, const int* ids, float* y) {
  const std::conditional_t<BUG, int, int64_t> row = ids[blockIdx.x];
  y[blockIdx.x] = table[row * 1024];  // wraps_lookup: wrap table
}

template <bool BUG>
__global__ void nan_bucket(const float* x, const float* edges, float* y) {
  const float value = x[blockIdx.x];
  const int bucket = value < 0 ? 0 : value >= 0 ? 1 : BUG ? 2 : 0;
  y[blockIdx.x] = edges[bucket];  // nan_bucket: bounds edges
}

template <bool BUG>
__global__ void flat_row(const float* x, const float* levels, float* y) {
  int rise = 1;
  while (rise < 64 && x[rise] == x[0]) ++rise;
  *y = levels[BUG ? rise : rise % 64];  // flat_row: bounds levels
}

template <bool BUG>
__global__ void ignored_index(const float* logits, const int* labels, float* y) {
  const int label = labels[blockIdx.x];
  y[blockIdx.x] = BUG || label != -100 ? logits[label] : 0;  // ignored_index: bounds logits
}

template <bool BUG>
__global__ void stale_bins(const int* x, int* y) {
  __shared__ int bins[64];
  if (!BUG) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[x[threadIdx.x] & 63], 1);  // stale_bins: stale
  __syncthreads();
  y[threadIdx.x] = bins[threadIdx.x];
}

template <bool BUG>
__global__ void stale_maximum(const float* x, float* y) {
  __shared__ float tile[64];
  if (threadIdx.x < 48) tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  float top = -INFINITY;
  for (int i = 0; i < (BUG ? 64 : 48); ++i) top = fmaxf(top, tile[i]);  // stale_maximum: stale
  y[threadIdx.x] = top;
}

template <bool BUG>
__global__ void stale_local(const int* x, int* y) {
  int table[16];
  for (int i = 0; i < (BUG ? 8 + (x[0] & 3) : 16); ++i) table[i] = x[i];
  y[threadIdx.x] = table[threadIdx.x % 16];  // stale_local: stale
}

template <bool BUG>
__global__ void stale_scratch(float* y, int* flags) {
  if (!BUG) flags[threadIdx.x] = 0;
  __syncthreads();
  y[threadIdx.x] = 0;
  if (flags[63 - threadIdx.x] > 0) y[threadIdx.x] = 1;  // stale_scratch: stale
}

template <bool BUG>
__global__ void trusts_shuffle(float* y) {
  __shared__ float tile[32];
  tile[threadIdx.x] = threadIdx.x;
  const float first = __shfl_sync(0xffffffff, y[threadIdx.x], 0);
  if (!BUG) __syncwarp();
  y[threadIdx.x] = first + tile[31 - threadIdx.x];  // trusts_shuffle: shared-race
}

template <bool BUG>
__global__ void wraps_short(const float* x, float* y) {
  const std::conditional_t<BUG, uint16_t, uint32_t> row = blockIdx.x;
  y[blockIdx.x] = x[row];  // wraps_short: wrap x
}

template <bool BUG>
__global__ void stale_flag(const int* x, float* y) {
  __shared__ int is_done[64];
  if (!BUG || threadIdx.x < 63) is_done[threadIdx.x] = x[threadIdx.x] > 0;
  __syncthreads();
  y[threadIdx.x] = is_done[threadIdx.x ^ 1] ? 2 : 3;  // stale_flag: stale
}

template <bool BUG>
__global__ void reuses_stage(const float* a, float* c, int k) {
  constexpr int kStages = 8;
  __shared__ float stages[kStages][64];
  float sum = 0;
  for (int step = 0; step < k / 64; ++step) {
    stages[step % kStages][threadIdx.x] = a[step * 64 + threadIdx.x];  // reuses_stage: shared-race
    if (!BUG || step < kStages) __syncthreads();
    sum += stages[step % kStages][63 - threadIdx.x];
  }
  c[threadIdx.x] += sum;
}
