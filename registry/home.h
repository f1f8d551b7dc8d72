#pragma once

#include <filesystem>

namespace crosswarp {

// Where the store and the caches live: CROSSWARP_HOME, or ~/.crosswarp. It may not exist yet.
std::filesystem::path home_directory();

}  // namespace crosswarp
