#pragma once

namespace ops {

constexpr int kWarpSize = 32;

__device__ inline float warp_sum(float value) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(0xffffffff, value, distance);
  }
  return value;
}

// Every thread of the block calls it, and each gets the sum. The block is whole warps.
__device__ inline float block_sum(float value) {
  __shared__ float warp_sums[kWarpSize];
  const unsigned lane = threadIdx.x % kWarpSize;
  value = warp_sum(value);
  __syncthreads();  // An earlier call may still be reading.
  if (lane == 0) warp_sums[threadIdx.x / kWarpSize] = value;
  __syncthreads();
  return warp_sum(lane < blockDim.x / kWarpSize ? warp_sums[lane] : 0.0f);
}

}  // namespace ops
