// Keys that several tables of a crosswarp.toml share: `[common.NAME]` gives them, and `use` takes them. Errors are
// Refusals.
#pragma once

#include "frontends/support/value.h"

namespace crosswarp {

// `tables`, which is one table or a list of them, with each `use` replaced by the keys that it names in `common`.
// That may be null.
Value with_common_keys(const Value& tables, const Value* common);

}  // namespace crosswarp
