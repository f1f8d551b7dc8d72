// Leaves out of each module what no contract calls, so that a package ships no code by accident.
#pragma once

#include <span>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp {

// Gives each entry a module of what its requests reach, with their options for ptxas. Entries go on sharing a module,
// unless their requests differ in those options or in whether PTX ships.
void prune_modules(std::span<const Request> requests, std::span<std::vector<CompiledEntry>> compiled);

}  // namespace crosswarp
