// A scan of ten launches, as one call: operators_cpp operators.cwk
#include <crosswarp/crosswarp.hpp>
#include <iostream>
#include <vector>

int main(int argc, char** argv) try {
  const cw::Package operators = cw::Package::open(argc > 1 ? argv[1] : "operators.cwk");
  const bool has_gpu = cw::gpu_count() > 0;
  std::vector<int32_t> sums(50000, 1);
  const cw::Tensor x = cw::Tensor::from_host(sums.data(), {50000}, has_gpu ? cw::cuda() : cw::cpu());
  operators["cumsum"](x, x);
  x.copy_to_host(sums.data(), sums.size() * sizeof(int32_t));
  std::cout << "on " << (has_gpu ? "cuda" : "cpu") << ": " << sums.front() << " to " << sums.back() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
