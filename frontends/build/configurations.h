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

// For a contract that names nothing that the configurations set. It refuses a grid that divides by a literal, which
// would cover the tensors only with some of them.
void check_grid_suits(const Contract& contract, std::span<const Row> rows);

}  // namespace crosswarp
