// Launch conditions that keep a Rust kernel from leaving an `out` tensor partly unwritten. Safe code writes only what a
// DisjointSlice's space gives each thread, warp or block, so the launch must have enough of those. The rules mirror the
// crate's index.rs and parts.rs.
#pragma once

#include <set>

#include "frontends/rust/tensors.h"

namespace crosswarp::rust {

// Those conditions, and the ones that a space needs in any mode. `markers` say which accessors the kernel can reach,
// but not on which slice, so each slice is held to the strictest.
std::vector<Assumption> coverage_assumptions(const Request& request, const std::map<int64_t, PassedTensor>& tensors,
                                             const std::set<std::string>& markers);

}  // namespace crosswarp::rust
