// Collects the files and environment variables that this process's builds have read, and writes them as a depfile, so
// that a build system knows when to build again. The set is process-wide and thread-safe.
#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace crosswarp {

void note_input(const std::filesystem::path& path);

void note_variable(const std::string& name);
std::set<std::string> noted_variables();

// The noted paths that are still regular files, with their links resolved.
std::set<std::filesystem::path> noted_inputs();

// A rule in the syntax that Make, Ninja and CMake read. A path that one of them would misread is refused.
std::string depfile_rule(const std::filesystem::path& output, const std::set<std::filesystem::path>& inputs);

}  // namespace crosswarp
