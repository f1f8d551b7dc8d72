// Lays out one call's temporaries and scratch in a single allocation, at imaginary addresses. Each goes in the first
// gap that holds it, so those whose lives do not meet share memory.
#pragma once

#include <algorithm>
#include <map>

#include "abi/base/align.h"
#include "abi/base/error.h"
#include "abi/contract/binding/setup.h"
#include "abi/contract/steps/addresses.h"

namespace crosswarp {

class Arena {
 public:
  uint64_t bytes() const { return bytes_; }
  uint64_t alignment() const { return alignment_; }

  // Throws kLimit past kZoneReach.
  uint64_t take(uint64_t bytes, uint64_t alignment) {
    alignment = std::max(alignment, kScratchAlignment);
    alignment_ = std::max(alignment_, alignment);
    bytes = std::max<uint64_t>(bytes, 1);  // A kernel may tell an absent tensor by its null address.
    uint64_t start = 0;
    for (const auto& [begin, end] : taken_) {
      if (start + bytes <= begin) break;
      start = align_up(end, alignment);
    }
    if (start + bytes > kZoneReach)
      fail(Code::kLimit, "it needs {} bytes, but all temporaries may have {}", bytes, kZoneReach);
    bytes_ = std::max(bytes_, taken_[start] = start + bytes);
    return zone_address(kTemporariesZone) + start;
  }

  void give_back(uint64_t address) { taken_.erase(address - zone_address(kTemporariesZone)); }

 private:
  std::map<uint64_t, uint64_t> taken_;
  uint64_t bytes_ = 0;
  uint64_t alignment_ = kScratchAlignment;
};

}  // namespace crosswarp
