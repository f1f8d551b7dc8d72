// A PyTorch extension as they are usually written, with its host code.
#include <torch/extension.h>

template <typename scalar_t>
using Matrix = torch::PackedTensorAccessor32<scalar_t, 2, torch::RestrictPtrTraits>;

template <typename scalar_t>
__global__ void add_bias_kernel(const Matrix<scalar_t> x, const torch::PackedTensorAccessor64<scalar_t, 1> bias,
                                Matrix<scalar_t> y) {
  const int row = blockIdx.x;
  for (int j = threadIdx.x; j < x.size(1); j += blockDim.x) y[row][j] = 0.5 * x[row][j] + bias[j];
}

template <typename scalar_t>
__global__ void is_half_kernel(const scalar_t* x, scalar_t by, float* y) {
  *y = std::is_same_v<scalar_t, at::Half> ? static_cast<float>(*x * by) : -1;
}

torch::Tensor add_bias(torch::Tensor x, torch::Tensor bias) {
  auto y = torch::empty_like(x);
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "add_bias", [&] {
    add_bias_kernel<scalar_t><<<x.size(0), 128>>>(x.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>(),
                                                  bias.packed_accessor64<scalar_t, 1>(),
                                                  y.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>());
  });
  return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("add_bias", &add_bias); }
