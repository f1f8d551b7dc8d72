// A launch's shape, and the limits that it must fit.
// These are pure functions of a struct of limits, so they are tested without a GPU.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "abi/contract/binding/verdict.h"
#include "abi/contract/evaluate.h"

namespace crosswarp {

using Dim3 = std::array<int64_t, 3>;

inline constexpr std::array kAxisNames{'x', 'y', 'z'};

// Saturates.
inline int64_t volume(const Dim3& extents) {
  int64_t product = 0;
  return __builtin_mul_overflow(extents[0], extents[1], &product) ||
                 __builtin_mul_overflow(product, extents[2], &product)
             ? INT64_MAX
             : product;
}

// No value is negative.
struct Geometry {
  Dim3 grid;
  Dim3 block;
  Dim3 cluster;
  int64_t shared;  // Dynamic bytes.

  bool is_empty() const { return grid[0] == 0 || grid[1] == 0 || grid[2] == 0; }
};

struct DeviceLimits {
  std::string name;
  Dim3 max_grid;
  Dim3 max_block;
  int64_t max_threads;
  int64_t max_shared;  // Static and dynamic together, with the opt-in.
  int64_t sms;
  int64_t capability;
  std::string model = {};  // What a Tuning calls it.

  Surroundings surroundings() const { return {sms, capability, max_shared}; }
};

struct FunctionLimits {
  int64_t max_threads;
  int64_t registers;
  int64_t static_shared;
};

// How many blocks of a given launch can run at the same time.
struct Capacity {
  int64_t in_cluster;
  int64_t resident;
};

// The driver's own error for these names neither the axis nor the limit.
bool fits(const Geometry& geometry, const DeviceLimits& device, const FunctionLimits& function, Verdict verdict);

// For a launch with clusters, or a cooperative one, that `fits`.
bool fits_together(const Geometry& geometry, bool cooperative, const DeviceLimits& device, Capacity capacity,
                   Verdict verdict);

}  // namespace crosswarp
