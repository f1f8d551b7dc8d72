// The `options` of a CUDA C++ contract (`include`, `define` and `flags`), validated so that they are safe
// to hand to nvcc.
#pragma once

#include <compare>
#include <filesystem>
#include <string>
#include <vector>

#include "frontends/support/cpp_spelling.h"

namespace crosswarp::cuda {

// Requests with equal settings and targets share one run of nvcc.
struct Settings {
  std::vector<std::filesystem::path> includes;  // Absolute folders.
  std::vector<std::string> defines;             // NAME or NAME=VALUE, on one line.
  std::vector<std::string> flags;               // Free of anything that a shell would read.
  Halves halves = Halves::kCuda;

  auto operator<=>(const Settings&) const = default;
};

// Include folders are relative to `project`. Throws a BuildError at an option that is unknown or not allowed.
Settings read_settings(const Request& request, const std::filesystem::path& project);

}  // namespace crosswarp::cuda
