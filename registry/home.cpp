#include "registry/home.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "abi/base/environment.h"
#include "abi/base/error.h"
#include "abi/base/names.h"
#include "registry/files.h"

namespace crosswarp {

std::filesystem::path home_directory() {
  const std::string chosen = environment_variable("CROSSWARP_HOME");
  if (!chosen.empty()) return std::filesystem::absolute(chosen);
  const std::string home = environment_variable("HOME");
  if (home.empty()) fail(Code::kNotFound, "neither CROSSWARP_HOME nor HOME is set");
  return std::filesystem::path(home) / ".crosswarp";
}

std::optional<std::filesystem::path> own_home() try { return home_directory(); } catch (const Error&) {
  return std::nullopt;
}

std::vector<std::filesystem::path> all_homes() {
  std::vector<std::filesystem::path> found;
  if (const auto own = own_home()) found.push_back(*own);
  const std::string path = environment_variable("CROSSWARP_PATH");
  for (const auto& part : std::views::split(path, ':')) {
    if (part.empty()) continue;
    const std::filesystem::path home = std::filesystem::absolute(std::string_view(part.begin(), part.end()));
    if (std::ranges::count(found, home) == 0) found.push_back(home);
  }
  return found;
}

std::vector<std::string> package_names_in(std::string_view folder) {
  std::set<std::string> names;
  for (const std::filesystem::path& home : all_homes()) {
    if (is_missing(home / folder)) continue;
    for (const auto& entry : std::filesystem::directory_iterator(home / folder)) {
      if (const std::string name = entry.path().filename(); is_package_name(name)) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace crosswarp
