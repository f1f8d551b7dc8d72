// Refuses a `static` that can change if both a kernel and the host can reach it, since each would have its own copy.
//
// Neither side is judged from the source, where a type, a macro or a dependency could hide one. The GPU's are those in
// its IR, and the host's are the symbols that are left when its crate is built again without its dead code.
#pragma once

#include <span>

#include "cli/module/host_libraries.h"

namespace crosswarp::hosting {

// `symbols` are those of HostBuild::live_variables, and `gpus_crates` are the kernels' dependencies. Throws a
// BuildError at the kernel's use.
void refuse_shared_statics(std::span<const rust::ReachedStatic> reached, const std::vector<std::string>& symbols,
                           const HostBuild& host, HostLibraries& libraries, const std::set<std::string>& gpus_crates);

// Each `#[cuda_module]` has a copy of its own too. So if the crate at `root` has several, this refuses a static that is
// not declared inside the one whose kernels reach it.
void refuse_statics_between_modules(std::span<const rust::ReachedStatic> reached, const std::string& module,
                                    const std::filesystem::path& root);

}  // namespace crosswarp::hosting
