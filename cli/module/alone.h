// A module that a macro writes is compiled without the crate around it. Most of what it then lacks is an error. This
// refuses the rest, which would change its meaning.
#pragma once

#include "cli/module/items.h"
#include "frontends/support/diagnostic.h"

namespace crosswarp::hosting {

// Whether a file that stands for its crate's root has a path that would then mean something else.
bool looks_above_root(CrateItems& file);

// `alone` has only the module, which is at `where` in the crate at `root`. Messages name files from `folder`.
void refuse_outside_influence(CrateItems& alone, const std::filesystem::path& root, const std::filesystem::path& folder,
                              const Location& where);

}  // namespace crosswarp::hosting
