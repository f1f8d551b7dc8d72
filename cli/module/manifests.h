// What the Cargo.toml of one of the host's libraries says. It is found from the library's sources.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "frontends/rust/hosted.h"

namespace crosswarp::hosting {

// Its members are empty where there is no manifest, or where a workspace supplies them.
struct CargoManifest {
  explicit CargoManifest(const std::filesystem::path& library);

  // False if it shows another version of the package.
  bool may_be_of(const rust::PackageId& package) const {
    return name != package.name || version.empty() || version == package.version;
  }

  std::string name;
  std::string version;
  std::map<std::string, std::vector<std::string>> features;  // With what each turns on.
  std::map<std::string, std::string> renamed;  // The packages of the dependencies that it gives other names.
};

}  // namespace crosswarp::hosting
