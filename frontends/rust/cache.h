// A cache of whole folders under CROSSWARP_HOME/cache/rust, for what rustc needs on disk: `core` and our own crates,
// compiled for the GPU. Threads and processes may share it, and a reader never sees half of an entry.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace crosswarp::rust {

// Returns the folder `name`, with all of `files` in it. If any is missing or damaged, `fill` makes them in a
// temporary folder, which is then renamed. Other callers wait meanwhile. It is not evicted while this process lives.
std::filesystem::path cached_folder(const std::string& name, const std::vector<std::filesystem::path>& files,
                                    const std::function<void(const std::filesystem::path&)>& fill);

}  // namespace crosswarp::rust
