// NVIDIA's own libraries, used as their manuals show.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <mma.h>

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda/barrier>
#include <cuda/pipeline>

namespace cg = cooperative_groups;

constexpr int kThreads = 128;

__device__ int global_index() { return (blockIdx.x * kThreads) + threadIdx.x; }

__global__ void cub_reduce(const int* x, int* sums) {
  const int sum = cub::BlockReduce<int, kThreads>().Sum(x[global_index()]);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

__global__ void cub_scan(const int* x, int* y) {
  cub::BlockScan<int, kThreads>().InclusiveSum(x[global_index()], y[global_index()]);
}

__global__ void cub_warp_scan(const int* x, int* y) {
  using Scan = cub::WarpScan<int, 16>;
  __shared__ Scan::TempStorage storage[kThreads / 16];
  Scan(storage[threadIdx.x / 16]).InclusiveSum(x[global_index()], y[global_index()]);
}

__global__ void cub_sort(const int* x, int* y) {
  int keys[2] = {x[2 * global_index()], x[(2 * global_index()) + 1]};
  cub::BlockRadixSort<int, kThreads, 2>().Sort(keys);
  y[2 * global_index()] = keys[0];
  y[(2 * global_index()) + 1] = keys[1];
}

__global__ void tile_sums(const int* x, int* of_8, int* of_64) {
  const cg::thread_block block = cg::this_thread_block();
  of_8[global_index()] = cg::reduce(cg::tiled_partition<8>(block), x[global_index()], cg::plus<int>());
  of_64[global_index()] = cg::reduce(cg::tiled_partition<64>(block), x[global_index()], cg::plus<int>());
}

// Each group of threads that are together makes one atomic addition for all of them.
__global__ void keep_odd(const int* x, int* kept, int* counts) {
  const int value = x[global_index()];
  if (value % 2 == 0) return;
  const cg::coalesced_group group = cg::coalesced_threads();
  int start = 0;
  if (group.thread_rank() == 0) {
    start = atomicAdd(&counts[0], group.size());
    atomicAdd(&counts[1], 1);
  }
  kept[group.shfl(start, 0) + group.thread_rank()] = value;
}

__global__ void reverse_by_group_copy(const int* x, int* y) {
  __shared__ alignas(16) int tile[kThreads];
  const cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, tile, x + (blockIdx.x * kThreads), cuda::aligned_size_t<16>(sizeof tile));
  cg::wait(block);
  y[global_index()] = tile[kThreads - 1 - threadIdx.x];
}

#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void reverse_by_barrier(const int* x, int* y) {
  __shared__ int tile[kThreads];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, kThreads);
  __syncthreads();
  cuda::memcpy_async(&tile[threadIdx.x], &x[global_index()], cuda::aligned_size_t<4>(4), barrier);
  barrier.arrive_and_wait();
  y[global_index()] = tile[kThreads - 1 - threadIdx.x];
}

// One block, in which the next row arrives while this one is used.
__global__ void reverse_by_pipeline(const int* x, int* y, int rows) {
  __shared__ int tiles[2][kThreads];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  const cg::thread_block block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  for (int row = 0, fetched = 0; row < rows; ++row) {
    for (; fetched < rows && fetched < row + 2; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, tiles[fetched % 2], x + (fetched * kThreads), sizeof tiles[0], pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    y[(row * kThreads) + threadIdx.x] = tiles[row % 2][kThreads - 1 - threadIdx.x];
    pipeline.consumer_release();
  }
}

__global__ void wmma_product(const half* a, const half* b, float* c, int k) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a_part;
  fragment<matrix_b, 16, 16, 16, half, row_major> b_part;
  fragment<accumulator, 16, 16, 16, float> sums;
  fill_fragment(sums, 0.0F);
  for (int start = 0; start < k; start += 16) {
    load_matrix_sync(a_part, a + start, k);
    load_matrix_sync(b_part, b + (16 * start), 16);
    mma_sync(sums, a_part, b_part, sums);
  }
  store_matrix_sync(c, sums, 16, mem_row_major);
}
