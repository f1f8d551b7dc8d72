// A pass that lets kernels be started while the one before them in the stream is ending, from sm_90 on: CUDA's
// programmatic dependent launch. It keeps no state, so any thread may call it.
#pragma once

#include <set>
#include <string>

#include "abi/base/target.h"
#include "frontends/passes/proof/code.h"

namespace crosswarp {

// The entries for which that is safe, because they begin with a `griddepcontrol.wait` that holds back all their loads.
// The wait is added to each entry that it would make safe. No other instruction
// changes, and the wait does nothing in a plain launch. `code` was made from `module`.
std::set<std::string> find_early_entries(ptx::Module& module, Target target, const proof::Code& code);

}  // namespace crosswarp
