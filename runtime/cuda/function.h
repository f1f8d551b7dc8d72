#pragma once

#include <memory>

#include "runtime/cuda/context.h"
#include "runtime/device.h"

namespace crosswarp::cuda {

// The variant's entry in `module`, once its parameters agree with the manifest. `context` is current.
std::unique_ptr<Function> load_function(const Context& context, const DeviceLimits& device, CUmodule module,
                                        const Variant& variant);

}  // namespace crosswarp::cuda
