// Lets a module's PTX load on as many GPUs and drivers as its instructions allow. Compilers write their own newest ISA
// version, whatever the code needs, and Triton always writes an `a` target. ptxas is the judge of both, so there is no
// table of instructions here.
#pragma once

#include <span>
#include <string>

#include "frontends/build/pruning.h"

namespace crosswarp {

// Prunes each module, and gives it the lowest `.version` and the widest `.target` that ptxas accepts. An entry whose
// instructions its target lacks loses its module, and gets an obstacle. Any other error is left for assembling to
// report.
void extend_reach(const std::string& source, std::span<SharedModule> modules);

}  // namespace crosswarp
