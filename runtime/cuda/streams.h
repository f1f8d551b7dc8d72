// Each of these needs a context to be current.
#pragma once

#include "runtime/cuda/driver.h"

namespace crosswarp::cuda {

// `waiter` goes no further until what `source` holds now is done.
void order(const Driver& cu, void* source, void* waiter);

bool is_capturing(const Driver& cu, CUstream stream);

}  // namespace crosswarp::cuda
