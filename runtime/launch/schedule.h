// Decides which launches of a sequence may run side by side, from the memory that each touches. It keeps no state.
#pragma once

#include <span>
#include <vector>

#include "abi/contract/binding/setup.h"

namespace crosswarp {

// One tensor or scratch buffer of a launch. It has elements.
struct Touch {
  View view;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  // Empty if it is contiguous.
  bool writes;
};

// Bytes that are written.
Touch touch_of(Region region);

// All that the order of a launch can matter to.
struct Effects {
  bool keeps_place = true;  // It may do more than `touches` say, so it runs after all before it, and before all after.
  std::vector<Touch> touches;
};

// `arguments` have their addresses. Scratch that has none comes from a pool, which orders its own reuse.
Effects effects_of(const Kernel& kernel, const Variant& variant, const Arguments& arguments,
                   std::span<const Region> scratch);

// For each launch, the earlier ones that it must follow directly. Any two that conflict are ordered as they were. The
// launches form at most eight chains, since a CUDA graph that is wider costs more to launch than it gains.
// The time is linear in their number.
std::vector<std::vector<size_t>> schedule(std::span<const Effects* const> launches);

}  // namespace crosswarp
