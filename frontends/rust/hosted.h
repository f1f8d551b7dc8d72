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

struct BuiltDependency {
  PackageId package;
  std::vector<std::filesystem::path> files;
  std::vector<std::string> flags;
  std::vector<std::string> added_flags;  // Those of `flags_to_try`, if it compiled with them.
};

struct Hosted {
  std::filesystem::path root;             // Of a copy of the crate, without the host's code.
  std::filesystem::path folder;           // What stands for the package's folder in that copy.
  std::filesystem::path rustc;            // The host's, or empty.
  std::vector<std::string> flags;         // Its edition and its `--cfg`s.
  std::vector<std::string> common_flags;  // For its dependencies too.
  // The crates that the copy names, with the features that the host's build gives them if it has them. Only those
  // are built.
  std::map<std::string, std::optional<std::set<std::string>>> dependencies;
  // By function. A kernel that is here has these instances, and no others.
  std::map<std::string, std::vector<HostedInstance>> instances;
  // Gives the features that the host's build gives a package, which those crates depend on.
  std::function<std::set<std::string>(const PackageId&)> features_of;
  // The same for a package that the build script of `user` needs, or that procedural macro. None lacks `std`.
  std::function<std::set<std::string>(const PackageId& tool, const PackageId& user)> features_of_tool;
  // More flags for a dependency, which it goes without if it does not compile with them.
  std::function<std::vector<std::string>(const PackageId&)> flags_to_try;
  // Is told of each, after those that it depends on, whenever the crate is compiled.
  std::function<void(const BuiltDependency&)> note_dependency;
  // Is given the name of one that does not compile, and then those of all that need it.
  std::function<void(std::vector<std::string>)> note_failure;
  // Is told of each one as its kernel is compiled, by one thread at a time.
  std::function<void(ReachedStatic)> note_static;
};

}  // namespace crosswarp::rust
