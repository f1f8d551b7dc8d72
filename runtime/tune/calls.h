// Turns the sizes that `crosswarp tune` is given into calls, one for each set of dtypes that takes them.
#pragma once

#include <memory>

#include "runtime/tune/tune.h"

namespace crosswarp::tuning {

struct SizedCall {
  std::unique_ptr<calls::Space> space;
  calls::Case call;
};

// Throws if a name is nobody's, or if some size of `request` gives no call at all.
std::vector<SizedCall> make_calls(const Package& package, const Request& request, const DeviceLimits& device);

}  // namespace crosswarp::tuning
