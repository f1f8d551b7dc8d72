// The part of a manifest's validation that is about operators. Both functions throw kPackage errors.
#pragma once

#include "abi/contract/model.h"

namespace crosswarp {

// An operator's own steps and temporaries. Its program is valid.
void validate_steps(const Kernel& kernel, const Variant& variant);

// Each callee and each backward exists, each step has an argument for each parameter, and no operator reaches itself.
void validate_calls(const Manifest& manifest);

}  // namespace crosswarp
