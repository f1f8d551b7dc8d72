// A pass against a fault of ptxas 12.0 to 13.0, and of the drivers that hold them. If a `wgmma` in a loop takes its A
// from registers that are the same in each pass, they may give those registers to other values after the first. One
// more use of them in the loop prevents it. The pass keeps no state, so any thread may call it.
#pragma once

#include "abi/ptx/syntax.h"

namespace crosswarp {

// Adds such a use, which never runs, unless the loop itself makes A, by `ldmatrix` or from a product. Returns whether
// it added any. No statement leaves its line.
bool hold_factors(ptx::Module& module);

}  // namespace crosswarp
