// Collects kernels' panic messages (abi/base/panic.h) from a GPU. A trap destroys the context and its memory, so each
// module's record is in mapped host memory. Thread-safe.
#pragma once

#include <string>

#include "abi/base/schema.h"
#include "runtime/cuda/driver.h"

namespace crosswarp::cuda {

// If the module can panic, points it at a new record, and raises the context's stack limit if it asks for that. Its
// context must be current.
void listen_for_panics(const Driver& cu, CUmodule module, std::string_view image, ImageKind kind);

// The messages of all panics so far, or "". If nobody has fetched them when the process exits, they are printed then.
std::string recorded_panics();

}  // namespace crosswarp::cuda
