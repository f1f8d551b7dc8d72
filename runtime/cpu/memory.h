// The memory that the CPU device finds and clears for a launch.
#pragma once

#include <cstdlib>
#include <cstring>
#include <memory>

#include "abi/base/error.h"
#include "abi/contract/binding/setup.h"

namespace crosswarp::cpu {

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

using OwnBytes = std::unique_ptr<void, Free>;

// Null for no bytes.
inline OwnBytes allocate_scratch(uint64_t bytes) {
  void* memory = nullptr;
  if (bytes > 0 && ::posix_memalign(&memory, kScratchAlignment, bytes) != 0)
    fail(crosswarp::Code::kMemory, "there is no memory for {} bytes of scratch", bytes);
  return OwnBytes(memory);
}

inline void clear(Region region) {
  if (region.bytes > 0) std::memset(reinterpret_cast<void*>(region.address), 0, region.bytes);
}

}  // namespace crosswarp::cpu
