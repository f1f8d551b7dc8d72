// Whether one kernel's parameters suit it to be another's backward. docs/pytorch.md has the rules.
#pragma once

#include <optional>
#include <string>

#include "abi/contract/model.h"

namespace crosswarp {

// A framework may ask more: that it can allocate each result, for one.
std::optional<std::string> find_backward_mismatch(const Kernel& forward, const Kernel& backward);

}  // namespace crosswarp
