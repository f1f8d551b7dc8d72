// Layer normalisation over the last axis, a block to a row, with sums in float.
#include <cstdint>

#include "reduce.cuh"

namespace ops {

struct Statistics {
  float* mean;
  float* rstd;
};

template <class T>
struct LayerNormParams {
  const T* x;
  int64_t x_row_stride;
  const T* weight;
  const T* bias;  // May be null.
  T* y;
  Statistics saved;
  int width;
  float eps;
};

template <class T>
__global__ void layernorm_forward(const LayerNormParams<T> p) {
  const int64_t row = blockIdx.x;
  const T* x = p.x + row * p.x_row_stride;

  float sum = 0;
  for (int i = threadIdx.x; i < p.width; i += blockDim.x) sum += float(x[i]);
  const float mean = block_sum(sum) / p.width;

  float squares = 0;
  for (int i = threadIdx.x; i < p.width; i += blockDim.x) squares += (float(x[i]) - mean) * (float(x[i]) - mean);
  const float rstd = rsqrtf(block_sum(squares) / p.width + p.eps);

  for (int i = threadIdx.x; i < p.width; i += blockDim.x) {
    const float shift = p.bias ? float(p.bias[i]) : 0.0f;
    p.y[row * p.width + i] = T((float(x[i]) - mean) * rstd * float(p.weight[i]) + shift);
  }
  if (threadIdx.x == 0) {
    p.saved.mean[row] = mean;
    p.saved.rstd[row] = rstd;
  }
}

// Adds to dweight and dbias.
template <class T>
__global__ void layernorm_backward(const T* __restrict__ dy, const T* __restrict__ x, const T* __restrict__ weight,
                                   const float* mean, const float* rstd, T* dx, float* dweight, float* dbias,
                                   int width) {
  const int64_t row = blockIdx.x;
  const int64_t first = row * width;
  const auto normalised = [&](int i) { return (float(x[first + i]) - mean[row]) * rstd[row]; };
  const auto weighted = [&](int i) { return float(dy[first + i]) * float(weight[i]); };

  float sum = 0;
  float dot = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) {
    sum += weighted(i);
    dot += weighted(i) * normalised(i);
  }
  sum = block_sum(sum);
  dot = block_sum(dot);

  for (int i = threadIdx.x; i < width; i += blockDim.x) {
    dx[first + i] = T((weighted(i) - (sum + normalised(i) * dot) / width) * rstd[row]);
    atomicAdd(dweight + i, float(dy[first + i]) * normalised(i));
    atomicAdd(dbias + i, float(dy[first + i]));
  }
}

}  // namespace ops
