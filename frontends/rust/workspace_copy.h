// A copy of a Cargo workspace's manifests, where Cargo can build, and write its lock file, without touching the user's
// tree. Sources are not copied: the manifests point at the real ones, and links give build scripts the other files.
//
// Features, lints, profiles and the workspace's settings are kept as they are. A dependency that the GPU's build does
// not need is replaced by an empty stub, so it need not be at hand. `crosswarp` is always the build's own.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "frontends/frontend.h"
#include "frontends/support/process.h"

namespace crosswarp::rust {

// An empty package that a host's copy may depend on. It asks for the features that the host's build gives the others.
inline constexpr std::string_view kUnifier = "crosswarp-host-features";

struct WorkspaceCopy {
  std::filesystem::path root;                                      // What stands for `/`.
  std::filesystem::path manifest;                                  // The source's.
  std::map<std::filesystem::path, std::filesystem::path> folders;  // Each package's real one, by that in the copy.
  bool needs_network = false;                                      // Some dependency is from a registry or git.
};

// `cargo` has the flags that choose features. The caller holds `work`, which is kept between builds.
WorkspaceCopy copy_workspace(const SourceFile& source, const Command& cargo, const std::filesystem::path& work);

// Runs a subcommand on the copy, for the GPU, and gives what it prints.
std::string run_cargo(const SourceFile& source, Command cargo, const WorkspaceCopy& workspace,
                      std::vector<std::string> words);

// Throws a BuildError at the manifest of the package in `folder`.
[[noreturn]] void refuse_package(const SourceFile& source, const std::filesystem::path& folder,
                                 std::string_view reason);

}  // namespace crosswarp::rust
