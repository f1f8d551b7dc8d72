// Finds the integers that have only one value in all the calls that a variant accepts: a stride that constant dims
// give, or a size that `requires` equates with a number. It keeps no state.
#pragma once

#include "frontends/contract/scope.h"

namespace crosswarp {

// `variant` has its arguments and conditions, as nodes of the scope's program.
std::optional<int64_t> fixed_value(Scope& scope, const Variant& variant, NodeId node);

}  // namespace crosswarp
