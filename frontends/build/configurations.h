// Makes variants of the configurations that a source lists, as `@triton.autotune` does. It keeps no state.
#pragma once

#include <span>
#include <vector>

#include "frontends/contract/contract.h"

namespace crosswarp {

// The row once for each configuration that agrees with it, with what that sets and the contract does not. If none
// agrees, it is the row alone.
std::vector<Row> configured_rows(const Contract& contract, const Row& row,
                                 std::span<const Configuration> configurations);

}  // namespace crosswarp
