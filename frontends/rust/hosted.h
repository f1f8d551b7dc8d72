// A Rust source that is the device's part of a host's crate, as `#[cuda_module]` builds it. Its SourceFile's path is
// the folder of the host's Cargo package.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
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
};

struct Hosted {
  std::filesystem::path root;      // Of a copy of the crate, without the host's code.
  std::filesystem::path folder;    // What stands for the package's folder in that copy.
  std::filesystem::path rustc;     // The host's, or empty.
  std::vector<std::string> flags;  // Its edition and its `--cfg`s.
  // The crates that the copy names, with the features that the host's build gives them. Only those are built.
  std::map<std::string, std::set<std::string>> dependencies;
  // By function. A kernel that is here has these instances, and no others.
  std::map<std::string, std::vector<HostedInstance>> instances;
  // Gives the features that the host's build gives a package, which those crates depend on.
  std::function<std::set<std::string>(const PackageId&)> features_of;
  // Is told of each one as its kernel is compiled, by one thread at a time.
  std::function<void(ReachedStatic)> note_static;
};

}  // namespace crosswarp::rust
