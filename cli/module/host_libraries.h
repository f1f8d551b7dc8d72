// The libraries that Cargo has built for the host's crate, and the features that it gave them. Cargo tells no compiler
// of those, and a command line, another dependency or another member of the workspace may have asked for some.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/module/host_build.h"
#include "frontends/rust/hosted.h"

namespace crosswarp::hosting {

class HostLibraries {
 public:
  using Features = std::set<std::string>;

  explicit HostLibraries(const HostBuild& host) : host_(host) {}

  // The compiled files of the crates with this name that the host's depends on, directly or not.
  std::vector<std::filesystem::path> named(std::string_view crate);

  // These leave out the features that ask for the standard library, and give none for a crate that the host has not.
  // The first takes the name that the host's crate gives a dependency.
  Features features_of(std::string_view dependency) const;
  Features features_of(const rust::PackageId& package);

 private:
  Features features_in(const std::filesystem::path& library) const;
  bool is_in_use(const std::filesystem::path& library);

  const HostBuild& host_;
  std::optional<std::vector<std::string>> metadata_;  // Of the direct dependencies, once it is needed.
};

}  // namespace crosswarp::hosting
