#include "abi/contract/binding/geometry.h"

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

[[gnu::hot, gnu::flatten]] bool fits(const Geometry& geometry, const DeviceLimits& device,
                                     const FunctionLimits& function, Verdict verdict) {
  if (!fits_axes("grid", geometry.grid, device.max_grid, device, verdict) ||
      !fits_axes("block", geometry.block, device.max_block, device, verdict)) {
    return false;
  }
  const int64_t threads = volume(geometry.block);
  if (threads > device.max_threads) {
    return verdict.refuse(Code::kLimit, {}, [&] {
      return formatted("the block has {} threads, but {} allows {}", threads, device.name, device.max_threads);
    });
  }
  if (threads > function.max_threads) {
    return verdict.refuse(Code::kLimit, {}, [&] {
      const std::string cost = function.registers > 0 ? formatted(", at {} registers each,", function.registers) : "";
      return formatted("the block has {} threads, but the compiled code{} allows {} on {}", threads, cost,
                       function.max_threads, device.name);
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

bool fits_together(const Geometry& geometry, bool cooperative, const DeviceLimits& device, Capacity capacity,
                   Verdict verdict) {
  for (size_t axis = 0; axis < 3; ++axis) {
    if (geometry.cluster[axis] >= 1 && geometry.grid[axis] % geometry.cluster[axis] == 0) continue;
    return verdict.refuse(Code::kLimit, {}, [&] {
      return formatted("grid.{0} is {1}, but must be a multiple of cluster.{0}, which is {2}", kAxisNames[axis],
                       geometry.grid[axis], geometry.cluster[axis]);
    });
  }
  if (volume(geometry.cluster) > capacity.in_cluster) {
    return verdict.refuse(Code::kLimit, {}, [&] {
      return formatted("the cluster has {} blocks, but {} allows {}", volume(geometry.cluster), device.name,
                       capacity.in_cluster);
    });
  }
  return !cooperative || volume(geometry.grid) <= capacity.resident || verdict.refuse(Code::kLimit, {}, [&] {
    return formatted("the cooperative grid has {} blocks, but only {} can be resident on {}", volume(geometry.grid),
                     capacity.resident, device.name);
  });
}

}  // namespace crosswarp
