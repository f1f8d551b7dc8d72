#include "frontends/rust/script_output.h"

#include <sstream>

#include "frontends/support/source_text.h"

namespace crosswarp::rust {

ScriptOutput::ScriptOutput(const std::filesystem::path& out_dir) {
  const std::filesystem::path printed = out_dir.parent_path() / "output";
  if (out_dir.empty() || is_missing(printed)) return;
  variables["OUT_DIR"] = out_dir;
  std::istringstream lines(read_file(printed, kMaxSourceBytes));
  for (std::string line; std::getline(lines, line);) {
    const size_t equals = line.find('=');
    if (!line.starts_with("cargo:") || equals == std::string::npos) continue;
    const std::string key = line.substr(0, equals);
    const std::string value = line.substr(equals + 1);
    if (key.ends_with(":rerun-if-changed")) watched_paths.emplace_back(value);
    if (key.ends_with(":rerun-if-env-changed")) watched_variables.push_back(value);
    if (key.ends_with(":rustc-cfg")) conditions.insert(value);
    if (key.ends_with(":rustc-env")) variables[value.substr(0, value.find('='))] = value.substr(value.find('=') + 1);
  }
}

}  // namespace crosswarp::rust
