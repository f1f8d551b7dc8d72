// A matrix times a vector. Its time goes into reading the matrix once, so every load starts as soon as it can.

struct Set {
  __device__ static float start(const float&) { return 0; }
  __device__ static float finish(float sum) { return sum; }
};

struct SetGelu : Set {
  __device__ static float finish(float sum) {
    return 0.5f * sum * (1 + tanhf(0.7978845608f * (sum + 0.044715f * sum * sum * sum)));
  }
};

struct Add : Set {
  __device__ static float start(const float& y) { return y; }
};

__device__ float warp_sum(float mine) {
  for (int distance = 16; distance > 0; distance /= 2) mine += __shfl_xor_sync(~0u, mine, distance);
  return mine;
}

// Every thread gets the sum. Each use in a kernel has a `kUse` of its own, and so its own shared memory.
template <int kUse>
__device__ float block_sum(float mine) {
  mine = warp_sum(mine);
  if (blockDim.x == 32) return mine;
  __shared__ float of_warp[8];
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = mine;
  __syncthreads();
  float sum = 0;
  for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) sum += of_warp[warp];
  return sum;
}

constexpr int kInFlight = 6;  // Loads that a thread starts before it needs the first.

// Every `step`th part of a vector, from `first` on. Past the vector's end it holds zeros.
template <int kParts>
struct Share {
  float4 parts[kParts];

  __device__ Share(const float4* vector, int first, int step, int fours) {
#pragma unroll
    for (int i = 0; i < kParts; ++i) parts[i] = first + i * step < fours ? vector[first + i * step] : float4{};
  }
};

__device__ float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

// The sum of the products of two shares.
__device__ float dot(const Share<kInFlight>& a, const Share<kInFlight>& b) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < kInFlight; ++i) sum += dot(a.parts[i], b.parts[i]);
  return sum;
}

// A block for each row.
template <class Store>
__global__ void linear(const float4* x, const float4* weight, const float* bias, float* y, int fours) {
  const float4* row = weight + static_cast<size_t>(blockIdx.x) * fours;
  float sum = threadIdx.x == 0 ? Store::start(y[blockIdx.x]) + (bias != nullptr ? bias[blockIdx.x] : 0) : 0;
  for (int first = threadIdx.x; first < fours; first += kInFlight * blockDim.x) {
    sum += dot({row, first, static_cast<int>(blockDim.x), fours}, {x, first, static_cast<int>(blockDim.x), fours});
  }
  sum = block_sum<0>(sum);
  if (threadIdx.x == 0) y[blockIdx.x] = Store::finish(sum);
}

constexpr int kThreads = 256;
constexpr int kNormParts = 2;

// Fills `normed` with layernorm(x), for the whole block.
__device__ void normalise(const float4* x, const float4* gain, const float4* shift, float eps, float4* normed,
                          int fours) {
  const int first = threadIdx.x;
  Share<kNormParts> mine(x, first, kThreads, fours);
  const Share<kNormParts> gains(gain, first, kThreads, fours), shifts(shift, first, kThreads, fours);
  float total = 0, squares = 0;
  for (const float4 part : mine.parts) total += part.x + part.y + part.z + part.w;
  const float mean = block_sum<0>(total) / (4 * fours);
  for (int i = 0; i < kNormParts && first + i * kThreads < fours; ++i) {
    float4& part = mine.parts[i];
    part = {part.x - mean, part.y - mean, part.z - mean, part.w - mean};
    squares += dot(part, part);
  }
  const float scale = rsqrtf(block_sum<1>(squares) / (4 * fours) + eps);
  for (int i = 0; i < kNormParts; ++i) {
    const float4 a = mine.parts[i], g = gains.parts[i], s = shifts.parts[i];
    normed[first + i * kThreads] = {a.x * scale * g.x + s.x, a.y * scale * g.y + s.y, a.z * scale * g.z + s.z,
                                    a.w * scale * g.w + s.w};
  }
  __syncthreads();
}

// The same on layernorm(x), with a warp for each row. Each block normalises x for itself while its rows are on their
// way, which saves a launch.
template <class Store>
__global__ void __launch_bounds__(kThreads)
    norm_linear(const float4* x, const float4* gain, const float4* shift, float eps, const float4* weight,
                const float* bias, float* y, int rows, int fours) {
  __shared__ float4 normed[kNormParts * kThreads];
  const int lane = threadIdx.x % 32, wanted = blockIdx.x * (kThreads / 32) + threadIdx.x / 32;
  const int index = min(wanted, rows - 1);  // A warp without a row still helps to normalise.
  const float4* row = weight + static_cast<size_t>(index) * fours;
  const Share<kInFlight> head(row, lane, 32, fours);
  const float start = bias[index];
  normalise(x, gain, shift, eps, normed, fours);
  float sum = dot(head, {normed, lane, 32, fours});
  for (int first = lane + kInFlight * 32; first < fours; first += kInFlight * 32) {
    sum += dot({row, first, 32, fours}, {normed, first, 32, fours});
  }
  sum = warp_sum(sum);
  if (lane == 0 && wanted < rows) y[index] = Store::finish(start + sum);
}
