#pragma once

#include <compare>
#include <filesystem>
#include <string>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp::cuda {

// A request's options, checked. Requests with equal settings share a compile.
struct Settings {
  std::vector<std::filesystem::path> includes;  // Absolute folders.
  std::vector<std::string> defines;             // NAME or NAME=VALUE, on one line.
  std::vector<std::string> flags;               // Free of anything that a shell would read.

  auto operator<=>(const Settings&) const = default;
};

Settings read_settings(const Request& request, const std::filesystem::path& project);

}  // namespace crosswarp::cuda
