// Links in the device functions that a compiler brings for its own code, as Numba does for arithmetic on halves. Their
// prototypes are the compiler's business, so unlike those of a contract's `link` they are not compared.
#pragma once

#include <span>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp {

// Replaces each module that has `libraries` with one that holds what it calls of them.
void link_own_libraries(std::span<std::vector<CompiledEntry>> compiled);

}  // namespace crosswarp
