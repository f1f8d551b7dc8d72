// A Rust source that is the device's part of a host's crate, as `#[cuda_module]` builds it. Its SourceFile's path is
// the folder of the host's Cargo package.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "frontends/contract/rows.h"

namespace crosswarp::rust {

// A kernel that can reach a marker with this prefix needs the host's code at the place that follows it.
inline constexpr std::string_view kHostOnlyMarker = "host_only.";

// An instance of a generic kernel, which becomes a kernel of its own so that the host can tell it from the others.
struct HostedInstance {
  std::string name;
  Row generics;
};

// A `static` that can change, and a kernel's use of it.
struct ReachedStatic {
  std::string symbol;  // Demangled.
  std::string kernel;
  Location where;
};

struct PackageId {
  std::string name;
  std::string version;
  std::string crate;  // The name of its library.

  auto operator<=>(const PackageId&) const = default;
};

struct CrateSource;

struct Hosted {
  std::filesystem::path root;             // Of a copy of the crate, without the host's code.
  std::filesystem::path folder;           // What stands for the package's folder in that copy.
  std::filesystem::path rustc;            // The host's, or empty.
  std::vector<std::string> flags;         // Its edition and its `--cfg`s.
  std::vector<std::string> common_flags;  // For its dependencies too.
  std::string profile = "release";        // Cargo's, by the name of its folder.
  bool has_debug_assertions = false;      // Where that does not say otherwise for a package.
  // The crates that the copy names, with the features that the host's build gives them if it has them. Only those
  // are built.
  std::map<std::string, std::optional<std::set<std::string>>> dependencies;
  // By function. A kernel that is here has these instances, and no others.
  std::map<std::string, std::vector<HostedInstance>> instances;
  // Gives the features that the host's build gives a package, which those crates depend on.
  std::function<std::set<std::string>(const PackageId&)> features_of;
  // The same for a package that the build script of `user` needs, or that procedural macro. None lacks `std`.
  std::function<std::set<std::string>(const PackageId& tool, const PackageId& user)> features_of_tool;
  // A dependency as the host has it, to be tried first. It is compiled as Cargo says if that fails.
  std::function<std::optional<CrateSource>(const CrateSource&)> as_on_host;
  // Is told of each, after those that it depends on, whenever the crate is compiled: how, and from which files.
  std::function<void(const CrateSource&, const std::vector<std::filesystem::path>&, bool is_as_on_host)>
      note_dependency;
  // Is given the package of one that does not compile, and then those of all that need it.
  std::function<void(std::vector<std::string>)> note_failure;
  // Is told of each one as its kernel is compiled, by one thread at a time.
  std::function<void(ReachedStatic)> note_static;
};

}  // namespace crosswarp::rust
