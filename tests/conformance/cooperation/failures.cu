// Kernels that would hang a GPU, or end its context. Thread 5 of block 2 is the one at fault, where only one is.
#undef NDEBUG
#include <cassert>
#include <cstdlib>

__device__ bool chosen() { return blockIdx.x == 2 && threadIdx.x == 5; }

__global__ void traps(int* x) {
  if (chosen()) __trap();
}

__global__ void asserts(int* x) { assert(!chosen() || x[0] == 42); }

__global__ void stores_at(int* x, long long address) {
  if (chosen()) *reinterpret_cast<int*>(address) = 1;
}

__global__ void leaves_shared_memory(int* x) {
  __shared__ int tile[64];
  tile[chosen() ? 4096 + x[0] : threadIdx.x] = 1;
  __syncthreads();
  x[1] = tile[x[0]];
}

__global__ void frees_wrongly(int* x) {
  if (chosen()) free(x + 8);
}

__global__ void waits_at_two_barriers(int* x) {
  if (blockIdx.x == 2) asm volatile("bar.sync %0;" ::"r"(threadIdx.x / 32));
}

__global__ void waits_for_too_many(int* x) {
  if (blockIdx.x == 2) asm volatile("bar.sync 3, 96;");
}

__global__ void skips_a_shuffle(int* x) {
  if (!chosen()) x[threadIdx.x] = __shfl_xor_sync(~0U, threadIdx.x, 1);
  asm volatile("barrier.sync 0;");
}

__global__ void votes_among_shuffles(int* x) {
  x[threadIdx.x] = chosen() ? __ballot_sync(~0U, x[0]) : __shfl_xor_sync(~0U, threadIdx.x, 1);
}

__global__ void leaves_itself_out(int* x) { __syncwarp(chosen() ? 1 : ~0U); }

__global__ void transposes_without_a_lane(int* x) {
  if (chosen()) return;
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(x[threadIdx.x]));
}

__global__ void arrives_after_invalidating(int* x) {
  if (!chosen()) return;
  asm volatile(
      "{ .shared .b64 counter; mbarrier.init.shared.b64 [counter], 2; mbarrier.inval.shared.b64 [counter];"
      "mbarrier.arrive.shared.b64 _, [counter]; }");
}

// Blocks start in order, so the others either wait for ever or never start.
__global__ void traps_while_others_wait(int* x) {
  for (int i = 0; blockIdx.x != 0 || i < 20000; ++i) {
    if (*static_cast<volatile int*>(x) != 0) return;
  }
  __trap();
}
