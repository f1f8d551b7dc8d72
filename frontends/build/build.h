#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace crosswarp {

struct BuiltPackage {
  std::string bytes;                          // Of the .cwk file, verified.
  std::vector<std::string> notes;             // For the author, though nothing is wrong.
  std::vector<std::filesystem::path> inputs;  // crosswarp.toml, and the sources that it names.
};

// Builds the project in `folder`, and writes nothing there. Failures are BuildErrors or Errors.
BuiltPackage build_package(const std::filesystem::path& folder);

// The same for a project file of any name, whose one source is at `source` whatever the file calls it.
// Paths in its options are relative to the working folder.
BuiltPackage build_source(const std::filesystem::path& project_file, const std::filesystem::path& source);

}  // namespace crosswarp
