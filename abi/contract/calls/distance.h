// How far a point is from being a call that its variant accepts, and that is small enough, so that a local search can
// walk towards one. The launch's own checks decide what is 0; the rest is only a guide.
#pragma once

#include <string>
#include <vector>

#include "abi/contract/calls/dry_run.h"
#include "abi/contract/calls/space.h"

namespace crosswarp::calls {

struct Goal {
  std::vector<const Variant*> rivals;  // None of them may accept the call.
  double scale = 1;                    // Of the bounds on its memory, threads and work.
  Dim3 blocks{};                       // The least along each axis.
  bool is_full = false;                // No size is 0 that could be more.
  bool is_long = false;                // It may do more work than its scale allows, in no more memory or threads.
  bool is_huge = false;                // It will be run only in part, so only its tensors' spans are bounded.
};

inline constexpr double kMaxScale = 256;

// The earlier variants that a launch would prefer on any device that runs this one.
std::vector<const Variant*> rivals_of(const Manifest& manifest, const Kernel& kernel, size_t variant);

// "sm_80, sm_90"
std::string targets_of(const Manifest& manifest, const Variant& variant);

// 0 if the variant accepts `call`, which is the point's, and the goal is met.
double distance_to(const Goal& goal, const Space& space, const Point& point, const Case& call);

// What keeps it from being 0.
std::string explain_distance(const Goal& goal, const Space& space, const Point& point);

Dim3 grid_of(const Variant& variant, const Case& call);

}  // namespace crosswarp::calls
