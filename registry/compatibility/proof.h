// Proves that a newer release accepts every call that a variant of the older one does.
//
// Calls are split into families with the same absent tensors and the same rank of `...`. In each, sizes and scalars are
// unknowns, and the solver looks for values that the older variant accepts and every newer one refuses.
#pragma once

#include <functional>

#include "registry/compatibility/release.h"

namespace crosswarp::compatibility {

enum class Coverage : uint8_t {
  kProved,      // Each call that it accepts, with its outputs given, is accepted by one of the newer variants.
  kOpen,        // Every case was looked at, and some could not be ruled out.
  kUnfinished,  // There were too many to look at.
};

// It is given the sizes, strides and integers of a call that the proof could not rule out; row-major strides are left
// empty. It returns true if the call shows a break, which ends the proof.
using Examiner = std::function<bool(const calls::Case&)>;

// For a variant of the older kernel.
Coverage prove_covered(const Variant& variant, const Upgrade& upgrade, const Examiner& examine);

// For a variant of the newer kernel. It examines calls, without their outputs, that an older variant accepts too.
void find_shared_calls(const Variant& variant, const Upgrade& upgrade, const Examiner& examine);

// Whether the two ask the same of a call, whatever their code and the limits that were inferred from it. Of operators
// that is so only with steady callees.
bool has_same_contract(const Variant& a, const Variant& b, bool has_steady_callees);

}  // namespace crosswarp::compatibility
