// Threads that wait for each other, within a block and between blocks.

constexpr unsigned kAllLanes = ~0U;

// Odd and even values part ways. Each thread gets the value of the first lane that went its way.
__global__ void divergent(const int* x, int* first, int* mask_after) {
  const int value = x[threadIdx.x];
  const unsigned odd = __ballot_sync(kAllLanes, value & 1);
  if (value & 1) {
    first[threadIdx.x] = __shfl_sync(odd, value, __ffs(odd) - 1);
  } else {
    const bool none_odd = __all_sync(~odd, (value & 1) == 0);
    first[threadIdx.x] = __shfl_sync(~odd, none_odd ? value : -1, __ffs(~odd) - 1);
  }
  __syncwarp();
  mask_after[threadIdx.x] = __activemask();
}

// Warp 0 hands each row to warp 1. The other warps leave at once, and so does part of warp 1.
__global__ void hand_over(const int* x, int* y, int rows) {
  __shared__ int slot[32];
  const unsigned lane = threadIdx.x % 32;
  if (threadIdx.x >= 48) return;
  for (int row = 0; row < rows; ++row) {
    if (threadIdx.x < 32) {
      slot[lane] = x[(32 * row) + lane];
      asm volatile("barrier.arrive 1, 64;" ::: "memory");
      asm volatile("barrier.sync 2, 64;" ::: "memory");
    } else {
      asm volatile("barrier.sync 1, 64;" ::: "memory");
      y[(16 * row) + lane] = slot[2 * lane] + slot[(2 * lane) + 1];
      asm volatile("barrier.arrive 2, 64;" ::: "memory");
    }
  }
}

// In round r, the threads from r on are left.
__global__ void count_survivors(int* counts) {
  for (unsigned round = 0; round <= threadIdx.x; ++round) {
    int count;
    asm volatile("barrier.red.popc.u32 %0, 0, 1;" : "=r"(count)::"memory");
    if (threadIdx.x == round) counts[round] = count;
  }
}

// state is the lock, and then a count. The loop inside gives a lock that does not work the time to show it.
__global__ void count_under_lock(int* state, int lockers) {
  if (threadIdx.x >= lockers) return;
  volatile int* count = &state[1];
  while (atomicCAS(&state[0], 0, 1) != 0) {
  }
  __threadfence();
  int seen = 0;
#pragma unroll 1
  for (int i = 0; i < 40; ++i) seen = i == 0 ? *count : min(seen, *count);
  *count = seen + 1;
  __threadfence();
  atomicExch(&state[0], 0);
}

// Each thread waits for the one above it, which is the opposite of the order in which they start.
__global__ void take_turns(int* order) {
  __shared__ volatile unsigned turn;
  if (threadIdx.x == 0) turn = 0;
  __syncthreads();
  while (turn != blockDim.x - 1 - threadIdx.x) {
  }
  order[turn] = threadIdx.x;
  turn = turn + 1;
}

__device__ int block_sum(int value) {
  __shared__ int sums[32];
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(kAllLanes, value, step);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
  __syncthreads();
  value = threadIdx.x % 32 < blockDim.x / 32 ? sums[threadIdx.x % 32] : 0;
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(kAllLanes, value, step);
  __syncthreads();
  return value;
}

__global__ void sum_rows(const int* x, int* sums) {
  const int sum = block_sum(x[(blockIdx.x * blockDim.x) + threadIdx.x]);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// state is a count of finished blocks, and then the sum of each.
__global__ void sum_by_last_block(const int* x, int* state, int* total) {
  volatile int* sums = state + 1;
  int sum = block_sum(x[(blockIdx.x * blockDim.x) + threadIdx.x]);
  bool last = false;
  if (threadIdx.x == 0) {
    sums[blockIdx.x] = sum;
    __threadfence();
    last = atomicAdd(state, 1) == gridDim.x - 1;
  }
  if (!__syncthreads_or(last)) return;
  sum = 0;
  for (unsigned i = threadIdx.x; i < gridDim.x; i += blockDim.x) sum += sums[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) *total = sum;
}

// Each block waits for the one before it. Values are positive, so 0 means not yet.
__global__ void look_back(const int* x, int* totals) {
  const int sum = block_sum(x[(blockIdx.x * blockDim.x) + threadIdx.x]);
  if (threadIdx.x != 0) return;
  volatile int* published = totals;
  int before = 0;
  while (blockIdx.x > 0 && before == 0) before = published[blockIdx.x - 1];
  published[blockIdx.x] = before + sum;
}
