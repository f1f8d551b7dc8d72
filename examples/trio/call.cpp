// Calls the trio package from C++: trio_cpp trio.cwk
#include <cmath>
#include <crosswarp/crosswarp.hpp>
#include <functional>
#include <iostream>
#include <vector>

#include "memory.h"

namespace {

constexpr int kRows = 3;
constexpr int kColumns = 500;
constexpr int kCount = kRows * kColumns;

using Formula = std::function<float(int)>;
using Memory = std::unique_ptr<float, decltype(&release)>;

Memory filled(const Formula& formula) {
  std::vector<float> values(kCount);
  for (int i = 0; i < kCount; ++i) values[i] = formula(i);
  return {upload(values.data(), kCount), release};
}

cw::View view(const Memory& memory, const cw::Axes& shape) { return {memory.get(), shape, example_device()}; }

void compare(const std::string& name, const Memory& memory, const Formula& expected) {
  std::vector<float> found(kCount);
  copy(found.data(), memory.get(), kCount);
  for (int i = 0; i < kCount; ++i) {
    if (!(std::abs(found[i] - expected(i)) <= 1e-4f))
      throw std::runtime_error(name + " is wrong at " + std::to_string(i));
  }
  std::cout << name << ": right\n";
}

float a(int i) { return std::sin(static_cast<float>(i)); }
float b(int i) { return std::cos(static_cast<float>(i)); }

float root_mean_square(int row) {
  float squares = 0;
  for (int i = row * kColumns; i < (row + 1) * kColumns; ++i) squares += a(i) * a(i);
  return std::sqrt(squares / kColumns + 1e-6f);
}

}  // namespace

int main(int argc, char** argv) try {
  const cw::Package trio = cw::Package::open(argc > 1 ? argv[1] : "trio.cwk");
  std::cout << "on " << (has_gpu() ? "cuda" : "cpu") << '\n';
  const Memory x = filled(a), y = filled(b), z = filled(b);

  trio["saxpy"](2.0, view(x, {kCount}), view(z, {kCount}));
  compare("saxpy (CUDA C++)", z, [](int i) { return 2 * a(i) + b(i); });

  // Checked once, then launched as often as you like.
  const cw::Call add =
      trio["vecadd"].prepare(cw::LaunchOptions(), view(x, {kCount}), view(y, {kCount}), view(z, {kCount}));
  add();
  compare("vecadd (Rust)", z, [](int i) { return a(i) + b(i); });

  trio["rmsnorm"](view(x, {kRows, kColumns}), view(y, {kColumns}), view(z, {kRows, kColumns}));
  compare("rmsnorm (Triton)", z, [](int i) { return a(i) / root_mean_square(i / kColumns) * b(i % kColumns); });

  trio["transpose"](view(x, {kRows, kColumns}), view(z, {kColumns, kRows}));
  compare("transpose (Numba)", z, [](int i) { return a(i % kRows * kColumns + i / kRows); });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
