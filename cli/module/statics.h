// Refuses a `static` that can change if both a kernel and the host can reach it, since each would have its own copy.
//
// Neither side is judged from the source, where a type, a macro or a dependency could hide one. The GPU's are those in
// its IR, and the host's are the symbols that are left when its crate is built again without its dead code.
#pragma once

#include <span>

#include "cli/module/host_libraries.h"

namespace crosswarp::hosting {

// `symbols` are those of HostBuild::live_variables. Throws a BuildError at the kernel's use.
void refuse_shared_statics(std::span<const rust::ReachedStatic> reached, const std::vector<std::string>& symbols,
                           const HostBuild& host, HostLibraries& libraries);

}  // namespace crosswarp::hosting
