// Runs an operator's plan on a GPU: as one kept graph if it repeats, and else launch by launch. It keeps no state.
#pragma once

#include "runtime/cuda/gpu.h"

namespace crosswarp::cuda {

// As Device::run.
void run_plan(Gpu& gpu, const Plan& plan, Relocation& relocation, bool lacks_arena, const Ordering& ordering);

}  // namespace crosswarp::cuda
