// The CPU device's own form of a CUtensorMap, whose 128 bytes are opaque to kernels. A launch makes one for each of
// the contract's, and `tensormap.replace` sets the fields of one that begins as zeros. It is plain data.
#pragma once

#include <array>
#include <cstdint>

#include "abi/base/limits.h"

namespace crosswarp::cpu {

// Axes go innermost first.
struct TensorMapFields {
  // Numbered as for `tensormap.replace`, which differs from the driver.
  enum class Type : uint8_t { kU8, kU16, kU32, kS32, kU64, kS64, kF16, kF32, kF32Ftz, kF64, kBF16 };

  uint64_t address;
  uint64_t origin;  // Of the address: see bounds/origin.h.
  std::array<uint64_t, kMaxTensorMapRank> sizes;
  std::array<uint64_t, kMaxTensorMapRank - 1> stride_bytes;  // From the second axis on.
  std::array<uint16_t, kMaxTensorMapRank> box;
  std::array<uint8_t, kMaxTensorMapRank> steps;
  uint8_t last_axis;
  Type type;
  uint8_t interleave;
  uint8_t swizzle;  // It spans 16 << swizzle bytes.
  uint8_t fills_with_nan;
};

static_assert(sizeof(TensorMapFields) <= kTensorMapBytes);

}  // namespace crosswarp::cpu
