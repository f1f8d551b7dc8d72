// Keeps CROSSWARP_HOME/cache within its limits. Each folder there is a kind, and holds entries: files, or folders.
//
// An entry's modification time is when it was last used. A file can be deleted under a reader, who has it open or else
// misses. A folder is deleted only if nobody holds a FolderUse of it. So any number of processes may evict and build at
// once.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>

namespace crosswarp {

std::filesystem::path cache_directory();

struct CacheLimits {
  uint64_t bytes = 0;
  std::chrono::days unused{};
};

// From CROSSWARP_CACHE_MIB and CROSSWARP_CACHE_DAYS. Throws kUsage if either is no whole number.
CacheLimits cache_limits();

struct CacheUse {
  size_t entries = 0;
  uint64_t bytes = 0;  // On the disk.
};

// Deletes what is too old, and then the least recently used, until there is room to grow. Gives what is left of each
// kind.
std::map<std::string, CacheUse> evict(const CacheLimits& limits);

// Notes that an entry has been used. Failures are ignored, here and below.
void note_use(const std::filesystem::path& entry);
// Notes that an entry has been written, and evicts if that is due.
void note_growth(const std::filesystem::path& entry);

// Holds a shared flock on a folder, which keeps it from being evicted. Python's `compile` takes the same lock.
class FolderUse {
 public:
  explicit FolderUse(const std::filesystem::path& folder);
  FolderUse(const FolderUse&) = delete;
  FolderUse& operator=(const FolderUse&) = delete;
  ~FolderUse();

  // False if the folder is missing, or went before the lock was held.
  bool is_held() const { return is_held_; }

 private:
  int descriptor_;
  bool is_held_ = false;
};

}  // namespace crosswarp
