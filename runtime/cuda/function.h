#pragma once

#include <memory>

#include "runtime/cuda/context.h"
#include "runtime/cuda/module.h"
#include "runtime/device.h"

namespace crosswarp::cuda {

// Where a function lives. All of it lasts as long as the process.
struct Home {
  const Context& context;
  const DeviceLimits& device;
  int capability;
  Module& module;
  Tracker& tracker;
};

// The variant's entry, once its parameters agree with the manifest. The context is current.
std::unique_ptr<Function> load_function(const Home& home, const Kernel& kernel, const Variant& variant);

}  // namespace crosswarp::cuda
