#pragma once

#include "runtime/cuda/gpu.h"

namespace crosswarp::cuda {

// Captures the steps into one of the driver's graphs. Nothing runs.
std::unique_ptr<Sequence> record_graph(Gpu& gpu, std::span<const Step> steps);

}  // namespace crosswarp::cuda
