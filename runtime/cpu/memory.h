// The memory that the CPU device finds and clears for a launch.
#pragma once

#include <cstdint>
#include <memory>

#include "abi/contract/binding/setup.h"

namespace crosswarp::cpu {

struct Release {
  void operator()(void* memory) const;

  uint64_t reserved = 0;  // Its bytes, if they are only addresses.
};

using OwnBytes = std::unique_ptr<void, Release>;

// Addresses that take no memory until they are touched. Throws kMemory.
OwnBytes reserve(uint64_t bytes);

// Whether memory of this size is not to be touched, because the checker is sampling a huge call (check/buffer.h).
bool is_only_reserved(uint64_t bytes);

// Null for no bytes.
OwnBytes allocate_scratch(uint64_t bytes);

void fill(Region region, int byte);
inline void clear(Region region) { fill(region, 0); }

}  // namespace crosswarp::cpu
