// Faults that small calls with tidy values do not show. `crosswarp check` still misses volatile_lockstep.

__global__ void rare_value(const int* x, int* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[x[i] == 1000 ? n : i] = 1;
}

__global__ void narrow_index(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[static_cast<short>(i)];
}

__global__ void volatile_lockstep(float* y) {
  __shared__ volatile float sums[32];
  sums[threadIdx.x] = threadIdx.x;
  for (int step = 16; step > 0; step /= 2) {
    if (threadIdx.x < step) sums[threadIdx.x] = sums[threadIdx.x] + sums[threadIdx.x + step];
  }
  if (threadIdx.x == 0) *y = sums[0];
}

__global__ void stale_shared(float* y) {
  __shared__ volatile float tile[64];
  if (threadIdx.x < 32) tile[threadIdx.x] = 1;
  __syncthreads();
  y[threadIdx.x] = tile[threadIdx.x];
}
