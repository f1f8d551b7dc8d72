// The calls that one PTX of one variant is given: ordinary ones, then some with bad values, and then huge ones. The
// first that fails is shrunk. It forks, so call it from a process that has one thread.
#pragma once

#include "runtime/check/check.h"
#include "runtime/check/codes.h"

namespace crosswarp::checking {

// With the request's settings. It refers to `device`.
calls::Space space_of(const Manifest& manifest, const Kernel& kernel, size_t variant, const Request& request,
                      const DeviceLimits& device);

Result run_trials(const Package& package, const Kernel& kernel, size_t variant, int capability, const DataUse& use,
                  const Request& request);

}  // namespace crosswarp::checking
