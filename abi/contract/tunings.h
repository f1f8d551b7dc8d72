// Which variants a record of timings may choose among, and what it tells calls apart by. It keeps no state.
#pragma once

#include "abi/contract/model.h"

namespace crosswarp {

// A Tuning without a GPU or timings, of all that can stand in for one variant. Callers cannot tell those apart, as they
// come from one contract, and have the same dtypes, ranks and shapes of outputs.
Tuning tuning_around(const Kernel& kernel, size_t variant);

// Throws kPackage. The kernel's variants are valid.
void validate_tuning(const Kernel& kernel, const Tuning& tuning);

}  // namespace crosswarp
