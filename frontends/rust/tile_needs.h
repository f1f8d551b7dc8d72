// Has the launch supply what the LLVM stage has granted a Rust kernel's tiles (frontends/llvm/tile_use.h).
#pragma once

#include <set>

#include "frontends/rust/tensors.h"

namespace crosswarp::rust {

// Gives `entry` its shared memory, and a hidden parameter for each tensor map. If its target has too little shared
// memory, the entry gets an obstacle instead.
void add_tile_needs(const Request& request, const std::map<int64_t, PassedTensor>& tensors,
                    const std::set<std::string>& markers, CompiledEntry& entry);

}  // namespace crosswarp::rust
