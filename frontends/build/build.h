// The entry point of the compiler: a project's sources and contracts become the bytes of a package.
//
// Sources are compiled in parallel, and the result does not depend on their timing. Calls share nothing but the build
// cache on disk, so several may run at once.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "frontends/contract/project.h"
#include "registry/gatherer.h"

namespace crosswarp {

struct BuiltPackage {
  std::string bytes;                          // Of the .cwk file, verified.
  std::vector<std::string> notes;             // Messages for the author that are not errors.
  std::vector<std::filesystem::path> inputs;  // crosswarp.toml, and the sources that it names.
};

// Builds the project in `folder`, and writes nothing there. Failures are BuildErrors or Errors.
BuiltPackage build_package(const std::filesystem::path& folder);

// The same for a project file of any name, whose one source is at `source` whatever the file calls it.
// Paths in its options are relative to the working folder. The package starts with `kernels`.
BuiltPackage build_source(const std::filesystem::path& project_file, const std::filesystem::path& source,
                          Gatherer kernels);

// The same for a project that has no file, and lists this source alone.
BuiltPackage build_listed(const Project& project, const SourceFile& source);

}  // namespace crosswarp
