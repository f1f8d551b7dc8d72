// Chooses which of the host's features a dependency has on the GPU: all but those that would turn on `std`, or a crate
// that has been found not to compile there.
#pragma once

#include <span>

#include "cli/module/host_libraries.h"

namespace crosswarp::hosting {

// As `std`, `use_std` and `with-alloc` do, but not `no_std`.
bool asks_for_std(const std::string& feature);

class PortableFeatures {
 public:
  explicit PortableFeatures(HostLibraries& libraries) : libraries_(libraries) {}

  HostLibraries::Features of(const std::filesystem::path& library);

  // Takes the first of these packages that is not yet known to be for hosts alone. False if there is none.
  bool exclude_one(std::span<const std::string> packages);

 private:
  const HostLibraries::Features& withheld_from(const std::filesystem::path& library);

  HostLibraries& libraries_;
  std::set<std::string> for_hosts_;
  std::map<std::filesystem::path, HostLibraries::Features> withheld_;  // By library.
};

}  // namespace crosswarp::hosting
