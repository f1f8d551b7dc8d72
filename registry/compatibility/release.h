// One kernel in two releases, and the devices on which they are compared.
// These refer to their manifests.
#pragma once

#include <string>
#include <vector>

#include "abi/contract/calls/space.h"

namespace crosswarp::compatibility {

using calls::kMaxElements;

// The limits that calls are held to. Its shared memory is the most that any GPU has.
inline const DeviceLimits kGpu{"a GPU", {INT32_MAX, 65535, 65535}, {1024, 1024, 64}, 1024, 227 * 1024, 132, 90};

struct Release {
  const Kernel& kernel;
  std::vector<const Variant*> variants;  // Those that have code for the devices, in order.
  Callees callees;
};

// The newer kernel's parameters begin with the older one's, and the rest have defaults.
struct Upgrade {
  Release older;
  Release newer;
  std::vector<std::string> devices;  // "sm_80", "the CPU device". Empty if it is so on all that the older runs on.
  // Each callee takes all the calls that it took, or is compared itself. So an unchanged operator does too.
  bool has_steady_callees = true;
};

}  // namespace crosswarp::compatibility
