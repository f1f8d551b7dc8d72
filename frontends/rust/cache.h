#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace crosswarp::rust {

// The cache's folder `name`, with all of `files` in it. If need be, `fill` makes them in a folder that
// then takes that name, so a reader never sees half of an entry. Other processes wait for it meanwhile.
std::filesystem::path cached_folder(const std::string& name, const std::vector<std::filesystem::path>& files,
                                    const std::function<void(const std::filesystem::path&)>& fill);

}  // namespace crosswarp::rust
