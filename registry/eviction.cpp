// Walking the cache is too slow to do at each write. So writers append to a tally, a byte for each block, and whoever
// finds it large, or the last walk a day old, evicts.
#include "registry/eviction.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <random>
#include <vector>

#include "abi/base/environment.h"
#include "abi/base/error.h"
#include "registry/home.h"

namespace crosswarp {
namespace {

namespace fs = std::filesystem;
using Clock = fs::file_time_type::clock;

constexpr uint32_t kUsualMib = 4096;
constexpr uint32_t kUsualDays = 30;
constexpr uint64_t kBlockBytes = 4096;
constexpr uint64_t kRoomShare = 8;  // Eviction leaves this part of the limit free, and is due when that is written.
constexpr const char* kTally = ".written";
constexpr const char* kLastWalk = ".evicted";

uint32_t number_in(const char* variable, uint32_t usual) {
  constexpr uint32_t kMost = 10'000'000;
  const std::string text = environment_variable(variable);
  if (text.empty()) return usual;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || *end != '\0' || number > kMost)
    fail(Code::kUsage, "{} is '{}', but it must be a whole number, up to {}", variable, text, kMost);
  return number;
}

// It lists what it can, since others may be deleting too.
template <class Iterator = fs::directory_iterator>
std::vector<fs::path> contents_of(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (Iterator it(folder, error); !error && it != Iterator(); it.increment(error)) paths.push_back(it->path());
  return paths;
}

bool is_own_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(fs::symlink_status(path, ignored));
}

uint64_t bytes_on_disk(const fs::path& entry) {
  std::vector<fs::path> paths =
      is_own_folder(entry) ? contents_of<fs::recursive_directory_iterator>(entry) : std::vector<fs::path>();
  paths.push_back(entry);
  uint64_t bytes = 0;
  for (const fs::path& path : paths) {
    if (struct stat status{}; ::lstat(path.c_str(), &status) == 0)
      bytes += (static_cast<uint64_t>(status.st_size) + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
  }
  return bytes;
}

// One that is missing is as old as can be.
std::chrono::seconds age_of(const fs::path& path) {
  std::error_code error;
  const fs::file_time_type time = fs::last_write_time(path, error);
  return error ? std::chrono::seconds::max() : std::chrono::floor<std::chrono::seconds>(Clock::now() - time);
}

bool remove_entry(const fs::path& entry) {
  std::error_code error;
  if (!is_own_folder(entry)) return fs::remove(entry, error) || !error;
  const int folder = ::open(entry.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECTORY);
  if (folder < 0) return false;
  // It is moved aside first, so that nobody finds half of it.
  const fs::path aside = entry.parent_path() / formatted("evicted-{:08x}", std::random_device()());
  const bool is_gone = ::flock(folder, LOCK_EX | LOCK_NB) == 0 && ::rename(entry.c_str(), aside.c_str()) == 0;
  if (is_gone) fs::remove_all(aside, error);
  ::close(folder);
  return is_gone;
}

}  // namespace

fs::path cache_directory() { return home_directory() / "cache"; }

CacheLimits cache_limits() {
  return {uint64_t{number_in("CROSSWARP_CACHE_MIB", kUsualMib)} << 20,
          std::chrono::days(number_in("CROSSWARP_CACHE_DAYS", kUsualDays))};
}

std::map<std::string, CacheUse> evict(const CacheLimits& limits) {
  struct Entry {
    fs::file_time_type used;
    uint64_t bytes;
    fs::path path;
  };
  const fs::path cache = cache_directory();
  std::error_code ignored;
  std::ofstream(cache / kLastWalk) << '\n';
  fs::remove(cache / kTally, ignored);
  std::vector<Entry> entries;
  uint64_t total = 0;
  for (const fs::path& kind : contents_of(cache)) {
    for (const fs::path& path : contents_of(kind)) {
      // Deleting a lock's file would let two processes hold it.
      if (path.extension() == ".lock") continue;
      total += entries.emplace_back(fs::last_write_time(path, ignored), bytes_on_disk(path), path).bytes;
    }
  }
  std::ranges::sort(entries, {}, &Entry::used);
  std::map<std::string, CacheUse> left;
  for (const auto& [used, bytes, path] : entries) {
    const bool must_go = total > limits.bytes - (limits.bytes / kRoomShare) || age_of(path) >= limits.unused;
    if (must_go && remove_entry(path)) {
      total -= bytes;
      continue;
    }
    CacheUse& use = left[path.parent_path().filename()];
    ++use.entries;
    use.bytes += bytes;
  }
  return left;
}

void note_use(const fs::path& entry) { ::utimensat(AT_FDCWD, entry.c_str(), nullptr, 0); }

void note_growth(const fs::path& entry) try {
  const fs::path cache = cache_directory();
  const CacheLimits limits = cache_limits();
  std::ofstream(cache / kTally, std::ios::app) << std::string(bytes_on_disk(entry) / kBlockBytes, '.');
  std::error_code error;
  const uint64_t written = fs::file_size(cache / kTally, error) * kBlockBytes;
  if (!error && (written > limits.bytes / kRoomShare || age_of(cache / kLastWalk) > std::chrono::days(1)))
    evict(limits);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): builds and `crosswarp cache` report a bad limit.
}

FolderUse::FolderUse(const fs::path& folder) : descriptor_(::open(folder.c_str(), O_RDONLY | O_CLOEXEC | O_DIRECTORY)) {
  if (descriptor_ < 0) return;
  // Where a file system has no locks, nothing can evict the folder either.
  TEMP_FAILURE_RETRY(::flock(descriptor_, LOCK_SH));
  struct stat held{};
  struct stat named{};
  is_held_ = ::fstat(descriptor_, &held) == 0 && ::stat(folder.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

FolderUse::~FolderUse() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

}  // namespace crosswarp
