// Keeps the dependencies that are built for the GPU in step with the host's own builds of them: in their features, in
// their conditions, and in what their macros and constants mean.
#pragma once

#include <map>
#include <set>
#include <string>

#include "cli/module/demands.h"
#include "cli/module/features.h"
#include "frontends/rust/cargo.h"
#include "frontends/rust/script_output.h"

namespace crosswarp::hosting {

class Dependencies {
 public:
  // What may differ after all is added to `demands`.
  Dependencies(HostLibraries& libraries, Demands& demands) : libraries_(libraries), demands_(demands) {}

  // Has the build ask and tell this object, which must outlive it.
  void watch(rust::Hosted& hosted);

  // By the name that the host's crate gives it. Nothing if only the GPU's build has it.
  std::optional<HostLibraries::Features> features_of(std::string_view dependency);

  // After a build has failed so: whether a dependency was to blame, which the next may be able to do without.
  bool do_without_failed(std::string_view error);

  // `error`, with what the dependencies may have to do with it.
  std::string explained(std::string error) const;

  // The crates that have been built for the GPU, direct or not.
  const std::set<std::string>& names() const { return names_; }

 private:
  void add_macros_of(const rust::PackageId& package);
  rust::ScriptOutput hosts_script(const rust::CrateSource& crate, const std::filesystem::path& library);
  std::optional<rust::CrateSource> as_on_host(const rust::CrateSource& crate);
  void add(const rust::CrateSource& crate, const std::vector<std::filesystem::path>& files, bool is_as_on_host);

  HostLibraries& libraries_;
  Demands& demands_;
  PortableFeatures features_{libraries_};
  std::vector<std::string> failed_;  // A package that did not compile in the last build, and its users.
  std::set<std::string> names_;
  std::set<rust::PackageId> with_macros_read_;
  std::map<rust::PackageId, bool> built_;  // With whether it is as on the host.
  std::set<std::string> lacking_;          // "CRATE/FEATURE", for those that only the host has.
};

}  // namespace crosswarp::hosting
