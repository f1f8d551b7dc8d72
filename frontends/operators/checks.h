// Holds an operator's steps to their callees' contracts, as far as that can be done without a call.
#pragma once

#include "abi/contract/steps/callees.h"
#include "frontends/operators/lowering.h"

namespace crosswarp {

// Throws a BuildError for what would be wrong in every call that takes the step: a mode, a dtype, a rank or a fixed
// size; a read before any write; an output that nothing writes. `kernels` has all the package's.
void check_steps(const LoweredOperator& lowered, const Callees& kernels);

// Tries a few calls that the signature takes. If the steps refuse them all, it gives the first reason.
std::optional<std::string> find_constant_refusal(const Kernel& kernel, const Variant& variant, const Callees& kernels);

}  // namespace crosswarp
