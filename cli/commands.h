// Each command prints its result, or throws the reason for its refusal.
#pragma once

#include <filesystem>

namespace crosswarp::cli {

void build(const std::filesystem::path& project, const std::filesystem::path& output);
void inspect(const std::filesystem::path& file, bool as_json);
void verify(const std::filesystem::path& file);
// An empty `folder` is the file's name without its extension, in the working folder.
void unpack(const std::filesystem::path& file, std::filesystem::path folder);
void doctor();

}  // namespace crosswarp::cli
