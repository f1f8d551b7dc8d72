#include "runtime/geometry.h"

namespace crosswarp {
namespace {

bool fits_axes(std::string_view what, const Dim3& found, const Dim3& most, const DeviceLimits& device,
               Verdict verdict) {
  for (size_t axis = 0; axis < 3; ++axis) {
    if (found[axis] >= 1 && found[axis] <= most[axis]) continue;
    return verdict.refuse(Code::kLimit, {}, [&] {
      return formatted("{}.{} is {}, but {} allows 1 to {}", what, kAxisNames[axis], found[axis], device.name,
                       most[axis]);
    });
  }
  return true;
}

}  // namespace

bool fits(const Geometry& geometry, const DeviceLimits& device, const FunctionLimits& function, Verdict verdict) {
  if (!fits_axes("grid", geometry.grid, device.max_grid, device, verdict) ||
      !fits_axes("block", geometry.block, device.max_block, device, verdict)) {
    return false;
  }
  const int64_t threads = geometry.block[0] * geometry.block[1] * geometry.block[2];
  if (threads > device.max_threads) {
    return verdict.refuse(Code::kLimit, {}, [&] {
      return formatted("the block has {} threads, but {} allows {}", threads, device.name, device.max_threads);
    });
  }
  if (threads > function.max_threads) {
    return verdict.refuse(Code::kLimit, {}, [&] {
      return formatted("the block has {} threads, but the compiled code, at {} registers each, allows {} on {}",
                       threads, function.registers, function.max_threads, device.name);
    });
  }
  if (geometry.shared > device.max_shared - function.static_shared) {
    return verdict.refuse(Code::kLimit, {}, [&] {
      return formatted("shared memory is {} static and {} dynamic bytes, but {} allows {} in all",
                       function.static_shared, geometry.shared, device.name, device.max_shared);
    });
  }
  return true;
}

}  // namespace crosswarp
