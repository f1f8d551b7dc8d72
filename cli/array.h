// The tensors that `crosswarp run` reads, prints and writes. They are plain values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "abi/base/dtype.h"

namespace crosswarp::cli {

// A dense tensor in host memory.
struct Array {
  DType dtype = DType::F32;
  std::vector<int64_t> shape;
  bool fortran_order = false;
  std::string bytes;
};

// In elements.
std::vector<int64_t> strides_of(const Array& array);

Array in_row_major_order(const Array& array);

// "f32[2, 50] = [0, 1, 2, 3, 4, 5, 6, 7, ...]", in row-major order.
std::string summary_of(const Array& array);

}  // namespace crosswarp::cli
