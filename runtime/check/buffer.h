// The memory of one tensor of a case, and the values that are made up for it. One thread uses it.
#pragma once

#include <span>
#include <string>

#include "abi/contract/calls/case.h"
#include "runtime/cpu/memory.h"

namespace crosswarp::checking {

// It refers to its Given.
class Buffer {
 public:
  // Its elements depend on `seed` and `index` and their place in row-major order, so a smaller tensor keeps the first
  // values of a larger one. All other bytes, and all of an `out`, are 0xFF: as a float, a NaN.
  // In a huge call, a large one is only a range of addresses, which reads as zeros.
  Buffer(const Kernel& kernel, const Variant& variant, size_t index, const calls::Given& given, uint64_t seed,
         bool is_huge = false);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  // From an aligned address to the end of the last element.
  std::span<const char> bytes() const { return {start_, first_ + end_}; }
  // Where in those the first element is.
  size_t first() const { return first_; }
  uint64_t address() const { return reinterpret_cast<uint64_t>(start_ + first_); }

  bool is_reserved() const { return reserved_ != nullptr; }
  // Whether its values are among those that the settings allow.
  bool is_as_asked() const;

  // In row-major order, as they are now.
  std::string elements() const;

 private:
  // The one that comes at `position` in row-major order.
  char* element(const calls::Given& view, size_t position) const;

  const calls::Given& given_;
  int64_t item_size_;
  size_t first_;
  size_t end_;
  std::string storage_;
  cpu::OwnBytes reserved_;
  char* start_;
};

}  // namespace crosswarp::checking
