// Which elements of one tensor an operator's steps have written so far.
//
// It never takes a written element for an unwritten one. It is exact while views are contiguous, or have no more runs
// of adjacent elements than `effort` has left. Of any other view it goes by the two ends, and by the count of elements.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "abi/contract/steps/views.h"

namespace crosswarp {

class Written {
 public:
  void add(const Strided& view, size_t& effort);

  // What `view` has that is unwritten, as "its element at offset 7". `whole` is the tensor.
  std::optional<std::string> find_gap(const Strided& view, const Strided& whole, size_t& effort) const;

 private:
  std::map<uint64_t, uint64_t> ranges_;  // Of addresses, from the first to past the last. No two touch.
  uint64_t bytes_ = 0;                   // With those that were written twice counted twice.
};

}  // namespace crosswarp
