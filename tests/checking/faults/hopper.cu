// With BUG each kernel has one fault, on the line that is marked with its kind and its argument. Without, it has none.
#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <cuda/ptx>

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;

constexpr int kTile = 128;
__device__ constexpr uint32_t kBytes = kTile * sizeof(float);

struct Stage {
  alignas(16) float tile[kTile];
  uint64_t full;

  __device__ void begin() {
    if (threadIdx.x == 0) ptx::mbarrier_init(&full, 1);
    __syncthreads();
  }

  __device__ void expect(uint32_t bytes) {
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, bytes);
  }

  __device__ void fetch(const float* from, int first = 0, uint32_t bytes = kBytes) {
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile + first, from + first, bytes, &full);
  }

  __device__ void wait(uint32_t parity) {
    while (!ptx::mbarrier_try_wait_parity(&full, parity)) {
    }
  }
};

__device__ void store_tile(float* to, const float* tile) {
  ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, to, tile, kBytes);
  ptx::cp_async_bulk_commit_group();
}

template <bool BUG>
__global__ void reads_early(const float* x, float* y) {
  __shared__ Stage stage;
  stage.begin();
  if (threadIdx.x == 0) stage.expect(kBytes), stage.fetch(x);
  __syncthreads();
  if (!BUG) stage.wait(0);
  y[threadIdx.x] = stage.tile[threadIdx.x];  // reads_early: unawaited
  stage.wait(0);
}

template <bool BUG>
__global__ void stale_parity(const float* x, float* y) {
  __shared__ Stage stage;
  stage.begin();
  for (int round = 0; round < 2; ++round) {
    if (threadIdx.x == 0) stage.expect(kBytes), stage.fetch(x + round * kTile);
    stage.wait(BUG ? 0 : round);  // stale_parity: parity
    y[round * kTile + threadIdx.x] = stage.tile[threadIdx.x];
    __syncthreads();
  }
}

template <bool BUG>
__global__ void refills_early(const float* x, float* y) {
  __shared__ Stage stages[2];
  stages[0].begin();
  stages[1].begin();
  for (int round = 0; round < 2; ++round) {
    if (threadIdx.x == 0) {
      stages[round].expect(kBytes);
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, stages[0].tile, x + round * kTile, kBytes,
                         &stages[round].full);
    }
    stages[round].wait(0);
    y[round * kTile + threadIdx.x] = stages[0].tile[threadIdx.x];  // refills_early: shared-race
    if (!BUG) __syncthreads();
  }
}

template <bool BUG>
__global__ void counts_elements(const float* x, float* y) {
  __shared__ Stage stage;
  stage.begin();
  if (threadIdx.x == 0) stage.expect(BUG ? kTile : kBytes), stage.fetch(x);  // counts_elements: count
  stage.wait(0);
  y[threadIdx.x] = stage.tile[threadIdx.x];
}

template <bool BUG>
__global__ void counts_whole_tile(const float* x, float* y, int n) {
  __shared__ Stage stage;
  stage.begin();
  if (threadIdx.x == 0) stage.expect(BUG ? kBytes : 4 * n), stage.fetch(x, 0, 4 * n);  // counts_whole_tile: count
  stage.wait(0);
  if (threadIdx.x < n) y[threadIdx.x] = stage.tile[threadIdx.x];
}

template <bool BUG>
__global__ void counts_one_copy(const float* x, float* y) {
  __shared__ Stage stage;
  stage.begin();
  if (threadIdx.x == 0) {
    stage.expect(BUG ? kBytes / 2 : kBytes);
    stage.fetch(x, 0, kBytes / 2);
    stage.fetch(x, kTile / 2, kBytes / 2);  // counts_one_copy: unawaited
  }
  stage.wait(0);
  y[threadIdx.x] = stage.tile[threadIdx.x];
}

template <bool BUG>
__global__ void bulk_tail(const float* x, float* y, int n) {
  __shared__ Stage stage;
  stage.begin();
  const uint32_t bytes = BUG ? kBytes : 4 * n;
  if (threadIdx.x == 0) stage.expect(bytes), stage.fetch(x, 0, bytes);  // bulk_tail: bounds x
  stage.wait(0);
  if (threadIdx.x < n) y[threadIdx.x] = stage.tile[threadIdx.x];
}

template <bool BUG>
__global__ void small_box(const __grid_constant__ CUtensorMap x, float* y) {
  __shared__ alignas(128) float tile[BUG ? 4 : 8][32];
  __shared__ Stage stage;
  stage.begin();
  if (threadIdx.x == 0) {
    const int32_t corner[] = {0, 0};
    stage.expect(8 * 32 * sizeof(float));
    ptx::cp_async_bulk_tensor(  // small_box: shared-bounds
        ptx::space_cluster, ptx::space_global, tile, &x, corner, &stage.full);
  }
  stage.wait(0);
  y[threadIdx.x] = tile[threadIdx.x / 32][threadIdx.x % 32];
}

template <bool BUG>
__global__ void reuses_stored(float* y) {
  __shared__ alignas(16) float tile[kTile];
  for (int round = 0; round < 2; ++round) {
    tile[threadIdx.x] = round + threadIdx.x;  // reuses_stored: unawaited
    ptx::fence_proxy_async();
    __syncthreads();
    if (threadIdx.x == 0) store_tile(y + round * kTile, tile);
    if (!BUG) ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
    __syncthreads();
  }
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

template <bool BUG>
__global__ void no_proxy_fence(float* y) {
  __shared__ alignas(16) float tile[kTile];
  tile[threadIdx.x] = threadIdx.x;  // no_proxy_fence: proxy
  if (!BUG) ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x == 0) store_tile(y, tile);
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

// Of rows of 16 halves, with no swizzle.
__device__ uint64_t describe(const __half* matrix) {
  return (__cvta_generic_to_shared(matrix) & 0x3FFFF) >> 4 | 8ULL << 16 | 16ULL << 32;
}

template <bool BUG>
__global__ void reuses_factor(float* y) {
  __shared__ alignas(128) __half a[64 * 16];
  __shared__ alignas(128) __half b[8 * 16];
  for (int i = threadIdx.x; i < 64 * 16; i += kTile) a[i] = 1;
  float d[4] = {};
  for (int round = 0; round < 2; ++round) {
    b[threadIdx.x] = round;  // reuses_factor: unawaited
    ptx::fence_proxy_async();
    __syncthreads();
    asm volatile(
        "wgmma.fence.sync.aligned;\n"
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;\n"
        "wgmma.commit_group.sync.aligned;\n"
        "wgmma.wait_group.sync.aligned %6;"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "l"(describe(a)), "l"(describe(b)), "n"(BUG ? 1 : 0)
        : "memory");
    __syncthreads();
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])::"memory");
  y[threadIdx.x] = d[0] + d[1] + d[2] + d[3];
}

template <bool BUG>
__global__ void exits_early(float* y) {
  __shared__ float own;
  const cg::cluster_group cluster = cg::this_cluster();
  if (threadIdx.x == 0) own = blockIdx.x;
  cluster.sync();
  y[cluster.thread_rank()] = *cluster.map_shared_rank(&own, 1 - cluster.block_rank());  // exits_early: exited
  if (!BUG) cluster.sync();
}

template <bool BUG>
__global__ void reads_peer_early(float* y) {
  __shared__ float own;
  const cg::cluster_group cluster = cg::this_cluster();
  cluster.sync();
  if (threadIdx.x == 0) own = blockIdx.x;
  BUG ? __syncthreads() : cluster.sync();
  y[cluster.thread_rank()] = *cluster.map_shared_rank(&own, 1 - cluster.block_rank());  // reads_peer_early: shared-race
  cluster.sync();
}

template <bool BUG>
__global__ void multicasts_early(const float* x, float* y) {
  __shared__ Stage stage;
  const cg::cluster_group cluster = cg::this_cluster();
  cluster.sync();
  stage.begin();
  if (!BUG) cluster.sync();
  if (threadIdx.x == 0) stage.expect(kBytes);
  if (cluster.thread_rank() == kTile) {
    ptx::cp_async_bulk(  // multicasts_early: unready
        ptx::space_cluster, ptx::space_global, stage.tile, x, kBytes, &stage.full, uint16_t{3});
  }
  stage.wait(0);
  y[cluster.thread_rank()] = stage.tile[threadIdx.x];
  cluster.sync();
}

template <bool BUG>
__global__ void visits_early(float* y) {
  __shared__ float own[kTile];
  const cg::cluster_group cluster = cg::this_cluster();
  if (!BUG) cluster.sync();
  cluster.map_shared_rank(own, 1 - cluster.block_rank())[threadIdx.x] = blockIdx.x;  // visits_early: unstarted
  cluster.sync();
  y[cluster.thread_rank()] = own[threadIdx.x];
}
