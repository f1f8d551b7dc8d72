// The root folder of the store and the caches.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace crosswarp {

// CROSSWARP_HOME, or else ~/.crosswarp, read anew on each call. It may not exist yet. Throws kNotFound if neither
// CROSSWARP_HOME nor HOME is set.
std::filesystem::path home_directory();

// The same, or nothing: a service that has no home can still read the others.
std::optional<std::filesystem::path> own_home();

// That one, and then each folder in CROSSWARP_PATH.
std::vector<std::filesystem::path> all_homes();

// The packages that have an entry in this folder of any home. Sorted.
std::vector<std::string> package_names_in(std::string_view folder);

}  // namespace crosswarp
