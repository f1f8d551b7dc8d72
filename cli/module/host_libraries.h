// The libraries that Cargo has built for the host's crate, and the features that it gave them. Cargo tells no compiler
// of those, and a command line, another dependency or another member of the workspace may have asked for some.
#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json_fwd.hpp>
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
  // Those of them that are not of another version.
  std::vector<std::filesystem::path> builds_of(const rust::PackageId& package);
  // By the name that the host's crate gives it.
  std::optional<std::filesystem::path> direct(std::string_view dependency) const;

  Features features_in(const std::filesystem::path& library) const;
  // Of its build script. Empty if it has none.
  std::filesystem::path out_dir_of(const std::filesystem::path& library);
  // Of a package that the build script of `user` needs, or that procedural macro.
  Features features_of_tool(const rust::PackageId& tool, const rust::PackageId& user);

 private:
  nlohmann::json record_of(const std::filesystem::path& library) const;
  const std::map<uint64_t, std::filesystem::path>& records();
  std::filesystem::path record_with(uint64_t fingerprint, std::string_view user);
  // The records of all that builds a package: what its script needs, or what it needs if it is a procedural macro.
  const std::vector<std::filesystem::path>& tools_of(const rust::PackageId& user);
  bool is_in_use(const std::filesystem::path& library);

  const HostBuild& host_;
  std::optional<std::vector<std::string>> metadata_;                  // Of the direct dependencies, once it is needed.
  std::optional<std::map<uint64_t, std::filesystem::path>> records_;  // All of Cargo's, by fingerprint.
  std::map<rust::PackageId, std::vector<std::filesystem::path>> builds_;
  std::map<rust::PackageId, std::vector<std::filesystem::path>> tools_;
};

// The features that all of the host's builds of a package have, or none if it has none. Throws if they differ.
HostLibraries::Features the_only(const std::set<HostLibraries::Features>& all, const rust::PackageId& package);

}  // namespace crosswarp::hosting
