// Whole files, with errors that name the path and the cause.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace crosswarp {

// Refuses, without reading it, a file that is larger than `max_bytes` or is not a regular file.
std::string read_file(const std::filesystem::path& path, size_t max_bytes);

// Readers see the old file or the whole new one, even if this process is killed or the disk fills.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes);

}  // namespace crosswarp
