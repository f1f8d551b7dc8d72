// The options that are for ptxas, in any language: `ptxas`, and the `flags` by which nvcc would pass them on.
// Errors are Refusals.
#pragma once

#include "frontends/frontend.h"

namespace crosswarp {

// Moves them from the request's `options` to its `assembler_options`.
void take_assembler_options(Request& request);

}  // namespace crosswarp
