#pragma once

#include <optional>
#include <vector>

#include "cli/array.h"
#include "runtime/cuda/memory.h"

namespace crosswarp::cli {

// An array's copy on a device, aligned well enough for any contract.
class DeviceArray {
 public:
  DeviceArray(const Array& array, DLDevice device);
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;

  const DLTensor& view() const { return view_; }
  DType dtype() const { return layout_.dtype; }

  // As it is now.
  Array read() const;

 private:
  Array layout_;  // Without its bytes.
  size_t size_;
  std::vector<int64_t> strides_;
  std::vector<char> on_cpu_;
  std::optional<cuda::Memory> on_gpu_;
  DLTensor view_{};
};

}  // namespace crosswarp::cli
