#pragma once

#include "frontends/contract/scope.h"

namespace crosswarp {

// The part of a variant that its contract alone decides: arguments, conditions, grid, block, cluster and
// shared memory. Its nodes are those of `scope.program()`.
Variant describe_launch(Scope& scope);

// What errors call a variant: "rmsnorm (T=f32)".
std::string variant_name(const Contract& contract, const Row& row);

}  // namespace crosswarp
