#pragma once

#include <cstddef>
#include <span>

#include "runtime/cuda/context.h"

namespace crosswarp::cuda {

// GPU memory in a device's primary context. Copies are ordered with the legacy default stream.
class Memory {
 public:
  Memory(int ordinal, size_t size, size_t alignment);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  void* data() const;

  // Neither may be given more bytes than it holds.
  void upload(std::span<const char> bytes) const;
  void download(std::span<char> bytes) const;

 private:
  Context context_;
  CUdeviceptr allocation_ = 0;
  CUdeviceptr aligned_ = 0;
};

}  // namespace crosswarp::cuda
