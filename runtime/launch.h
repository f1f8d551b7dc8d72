#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <span>

#include "abi/limits.h"
#include "runtime/geometry.h"

namespace crosswarp {

// What the checks make of a call. It lives on the stack, so only `size` bytes of the buffer are initialised.
struct Launch {
  Geometry geometry;
  size_t size;
  std::array<std::byte, kMaxEntryBytes> buffer;

  std::span<const std::byte> parameters() const { return std::span(buffer).first(size); }

  // Writes the low `bytes` of `bits`.
  void store(uint32_t offset, size_t bytes, uint64_t bits) {
    switch (bytes) {
      case 8: std::memcpy(&buffer[offset], &bits, 8); break;
      case 4: std::memcpy(&buffer[offset], &bits, 4); break;
      default: std::memcpy(&buffer[offset], &bits, bytes);
    }
  }
};

}  // namespace crosswarp
