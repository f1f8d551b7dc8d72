#pragma once

#include <mutex>

#include "runtime/cuda/driver.h"

namespace crosswarp::cuda {

// A loaded image. Its variables are shared by all its launches, so those that fill them take turns.
struct Module {
  CUmodule handle = nullptr;
  std::mutex filling;
  CUevent last_fill_used = nullptr;
};

}  // namespace crosswarp::cuda
