// Kernels that need compute capability 9.0.
#include <cooperative_groups.h>
#include <cuda.h>

#include <cstdint>

#include "reduce.cuh"

namespace ops {

// One thread moves a tile through shared memory. The tensor memory accelerator clips it at the edges.
template <int kRows, int kColumns>
__global__ void tma_copy(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to) {
  __shared__ alignas(1024) float tile[kRows][kColumns];
  __shared__ uint64_t arrival;
  const auto data = static_cast<uint32_t>(__cvta_generic_to_shared(tile));
  const auto barrier = static_cast<uint32_t>(__cvta_generic_to_shared(&arrival));
  const int column = blockIdx.x * kColumns;
  const int row = blockIdx.y * kRows;

  asm volatile(
      "mbarrier.init.shared.b64 [%0], 1;\n"
      "fence.proxy.async;\n"
      "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;\n"
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%3, {%4, %5}], [%0];"
      :
      : "r"(barrier), "n"(sizeof(tile)), "r"(data), "l"(&from), "r"(column), "r"(row)
      : "memory");
  for (uint32_t arrived = 0; !arrived;) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(arrived)
                 : "r"(barrier)
                 : "memory");
  }
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];\n"
      "cp.async.bulk.commit_group;\n"
      "cp.async.bulk.wait_group 0;"
      :
      : "l"(&to), "r"(column), "r"(row), "r"(data)
      : "memory");
}

// A cluster sums a row. Its first block gathers the others' sums from their shared memory.
__global__ void cluster_row_sums(const float* __restrict__ x, float* sums, int64_t width) {
  const cooperative_groups::cluster_group cluster = cooperative_groups::this_cluster();
  const int64_t row = blockIdx.x / cluster.num_blocks();
  float share = 0;
  for (int64_t i = cluster.thread_rank(); i < width; i += cluster.num_threads()) share += x[row * width + i];
  share = block_sum(share);

  __shared__ float partial;
  if (threadIdx.x == 0) partial = share;
  cluster.sync();
  if (cluster.thread_rank() == 0) {
    float total = 0;
    for (unsigned rank = 0; rank < cluster.num_blocks(); ++rank) total += *cluster.map_shared_rank(&partial, rank);
    sums[row] = total;
  }
  cluster.sync();  // A block's shared memory goes when it exits.
}

}  // namespace ops
