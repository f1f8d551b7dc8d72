// The values of a matrix product's elements, from their bits. All are pure functions.
#pragma once

#include <bit>
#include <cstdint>

#include "runtime/cpu/instructions/collectives/fragments.h"

namespace crosswarp::cpu {

inline constexpr float kGpuNan = std::bit_cast<float>(0x7FFFFFFF);  // The only one that a GPU gives.

// Without F16C, the compiler's own conversion is a call for each element.
inline float from_half(uint32_t half) {
  const uint32_t magnitude = half & 0x7FFF;
  const uint32_t is_subnormal = -uint32_t{static_cast<int32_t>(magnitude) < 0x400};
  const uint32_t is_special = -uint32_t{static_cast<int32_t>(magnitude) >= 0x7C00};
  const uint32_t normal = ((magnitude << 13) + (112 << 23)) | (is_special & 0x7F800000);
  const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
  return std::bit_cast<float>((subnormal & is_subnormal) | (normal & ~is_subnormal) | ((half & 0x8000) << 16));
}

// Of the float in the low bits. An e5m2 is the top of a half, and an e4m3 is a half with another bias and no infinity.
inline float float_of(Element element, uint32_t bits) {
  switch (element) {
    case Element::kF16: return from_half(bits);
    case Element::kBF16: return std::bit_cast<float>(bits << 16);
    case Element::kE5M2: return from_half(bits << 8);
    case Element::kE4M3:
      return (bits & 0x7F) == 0x7F ? kGpuNan : from_half(((bits & 0x80) << 8) | ((bits & 0x7F) << 7)) * 256;
    default: return std::bit_cast<float>(bits & 0xFFFFE000);
  }
}

}  // namespace crosswarp::cpu
