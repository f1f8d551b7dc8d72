// Reads which packages Cargo has chosen for the GPU's build of a workspace's copy, without building any.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "frontends/rust/hosted.h"
#include "frontends/rust/workspace_copy.h"

namespace crosswarp::rust {

struct ResolvedPackage {
  PackageId id;
  std::set<std::string> features;
  std::filesystem::path folder;  // In the copy. Empty if it is from a registry or git.
  // The procedural macro that needs it, or the package whose build script does. Empty if it is for the GPU, or is a
  // macro that the GPU's code uses.
  std::optional<PackageId> user;
};

// The source's dependencies, direct or not. A package is listed once for each `user`.
std::vector<ResolvedPackage> resolved_packages(const SourceFile& source, const Command& cargo,
                                               const WorkspaceCopy& workspace);

// The keys by which a manifest depends on that very package. `lock` is the copy's Cargo.lock.
std::map<std::string, std::string> dependency_on(const ResolvedPackage& package, const std::filesystem::path& lock);

}  // namespace crosswarp::rust
