// What one run of a build script told Cargo.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace crosswarp::rust {

struct ScriptOutput {
  // From what Cargo keeps beside the script's OUT_DIR. All is empty if that is.
  explicit ScriptOutput(const std::filesystem::path& out_dir);

  // What it gives its crate.
  std::set<std::string> conditions;
  std::map<std::string, std::string> variables;  // With OUT_DIR.

  // What it says that it reads.
  std::vector<std::filesystem::path> watched_paths;  // Relative to its package.
  std::vector<std::string> watched_variables;
};

}  // namespace crosswarp::rust
