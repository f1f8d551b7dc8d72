// The launchers of a module's kernels. One whose contract is derived takes what its function does, structs and closures
// too. One with a signature takes what that says, as the launcher of any package does.
#pragma once

#include "cli/module/generics.h"

namespace crosswarp::hosting {

struct Launchers {
  const Manifest& manifest;
  const rust::Records& records;
  std::string module;  // Its path, as the records have it.
  std::string crate;
  const std::vector<OpenKernel>& open;
  std::map<std::string, const rust::Entry*> entries;  // Of the instances that have derived contracts, by name.
  // What an open kernel's launcher does first. Unless it is empty, the launcher calls a function whose name begins so.
  std::string marker;
  std::string failure;  // Unless it is empty, the host's build fails with this where it uses an open kernel.

  std::string text() const;
};

}  // namespace crosswarp::hosting
