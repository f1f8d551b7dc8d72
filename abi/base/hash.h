// A quick hash of words, for tables in which a collision costs only time.
#pragma once

#include <bit>
#include <cstdint>

namespace crosswarp {

constexpr uint64_t mix(uint64_t hash, uint64_t word) { return (std::rotl(hash, 23) ^ word) * 0x9E3779B97F4A7C15; }

}  // namespace crosswarp
