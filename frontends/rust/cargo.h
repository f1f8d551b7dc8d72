// Finds the crates that a Cargo package is made of, and how to compile each. Cargo resolves features, dependencies and
// flags, and builds and runs what belongs on the host: build scripts and procedural macros. It compiles nothing for the
// GPU, since a wrapper script records those commands in place of running them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "frontends/rust/hosted.h"
#include "frontends/rust/toolchain.h"

namespace crosswarp::rust {

// The name of the crate that holds the kernels, whatever its file or package is called.
inline constexpr std::string_view kRootCrate = "kernels";

struct CrateSource {
  std::string name{kRootCrate};
  PackageId package;  // Empty for a file.
  std::filesystem::path folder;
  std::string shown_folder;  // Relative to the source's, if it is the user's own.
  std::filesystem::path root;
  // What Cargo would give rustc, as far as it bears on the code's meaning: the edition, features, lints and flags.
  std::vector<std::string> flags{"--edition=2024"};
  std::map<std::string, std::string> environment;
  std::map<std::string, size_t> dependencies;      // Earlier crates, by the names that this one gives them.
  std::vector<std::string> macros;                 // The flags that let rustc find procedural macros.
  std::vector<std::filesystem::path> macro_files;  // All those of the plan so far, since a crate may pass one on.
};

// Reads the options `features` and `default_features` into `source`.
void choose_features(const Value::Table& options, SourceFile& source);

// The crates in dependency order, with the source's own last. `crosswarp` is not among them. It writes nothing in the
// user's folder, and lets Cargo use the network only for a dependency that the GPU's build needs.
std::vector<CrateSource> plan_cargo_build(const SourceFile& source, const Toolchain& toolchain,
                                          const std::filesystem::path& device_sysroot);

}  // namespace crosswarp::rust
