// What one run of a build script gave its crate.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "cli/module/conditions.h"

namespace crosswarp::hosting {

struct ScriptOutput {
  // From what Cargo keeps beside the script's OUT_DIR. All is empty if that is.
  explicit ScriptOutput(const std::filesystem::path& out_dir);

  Conditions::Lines conditions;
  std::map<std::string, std::string> variables;  // With OUT_DIR.
};

}  // namespace crosswarp::hosting
