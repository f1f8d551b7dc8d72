// A square filter over an image that is padded with zeros, as torch.nn.functional.conv2d applies one.
namespace ops {

constexpr int kMaxTaps = 15;

__constant__ float filter[kMaxTaps * kMaxTaps];

__global__ void convolve(const float* __restrict__ image, float* __restrict__ result, int height, int width, int taps) {
  extern __shared__ float tile[];
  const int tile_width = blockDim.x + taps - 1;
  const int tile_height = blockDim.y + taps - 1;
  const int top = blockIdx.y * blockDim.y;
  const int left = blockIdx.x * blockDim.x;

  for (int i = threadIdx.y; i < tile_height; i += blockDim.y) {
    for (int j = threadIdx.x; j < tile_width; j += blockDim.x) {
      const int row = top + i - taps / 2;
      const int column = left + j - taps / 2;
      const bool inside = row >= 0 && row < height && column >= 0 && column < width;
      tile[i * tile_width + j] = inside ? image[row * width + column] : 0.0f;
    }
  }
  __syncthreads();

  const int row = top + threadIdx.y;
  const int column = left + threadIdx.x;
  if (row >= height || column >= width) return;
  float sum = 0;
  for (int i = 0; i < taps; ++i) {
    for (int j = 0; j < taps; ++j) sum += filter[i * taps + j] * tile[(threadIdx.y + i) * tile_width + threadIdx.x + j];
  }
  result[row * width + column] = sum;
}

}  // namespace ops
