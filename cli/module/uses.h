// Turns what the host's compiler found into instances of generic kernels, and demands what they need of the slice.
//
// A closure's code is taken from the place where it is written, and becomes a function that makes it from its captures.
// At run time a closure is known by the line of the launcher's call, so it must be written in that call.
#pragma once

#include "cli/module/demands.h"
#include "cli/module/generics.h"
#include "frontends/llvm/stage.h"

namespace crosswarp::hosting {

// `uses` are HostBuild::discover's, whose names begin with a kernel's. `crate` is the host's name for its own crate,
// and messages name files from `folder`.
void add_uses(const LlvmStage::Pairs& uses, const std::string& crate, const std::filesystem::path& folder,
              CrateItems& items, Module& module, Demands& demands, std::vector<OpenKernel>& kernels);

}  // namespace crosswarp::hosting
