// The imaginary addresses at which an operator's call is planned, so that one plan serves wherever its tensors are.
//
// Each parameter has a zone of the address space, and so do the temporaries. The top byte of an address is its zone.
#pragma once

#include <array>
#include <cstdint>

#include "abi/base/limits.h"

namespace crosswarp {

inline constexpr size_t kTemporariesZone = kMaxParameters;
inline constexpr uint64_t kZoneReach = uint64_t{1} << 54;  // In bytes, either way from its middle.

// The middle of a zone, which has every alignment.
constexpr uint64_t zone_address(size_t zone) { return ((2 * uint64_t{zone}) + 3) << 55; }

// Turns imaginary addresses into real ones, and leaves null as it is. Only the zones that are placed are initialised.
class Relocation {
 public:
  Relocation() { shifts_[0] = 0; }

  void place(size_t zone, uint64_t middle) { shifts_[zone + 1] = middle - zone_address(zone); }
  uint64_t operator()(uint64_t imaginary) const { return imaginary + shifts_[imaginary >> 56]; }

 private:
  std::array<uint64_t, kTemporariesZone + 2> shifts_;
};

}  // namespace crosswarp
