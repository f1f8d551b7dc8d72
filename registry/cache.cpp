#include "registry/cache.h"

#include "abi/base/error.h"
#include "abi/base/limits.h"
#include "registry/digest.h"
#include "registry/eviction.h"
#include "registry/files.h"

namespace crosswarp {

// A file is the digest of its name and contents, in hexadecimal, and then the contents.

CacheEntry::CacheEntry(std::string_view kind, std::initializer_list<std::string_view> key)
    : kind_(kind), name_(hex(sha256({joined(key, "", [](std::string_view part) { return hex(sha256({part})); })}))) {}

std::filesystem::path CacheEntry::path() const { return cache_directory() / kind_ / name_; }

std::optional<std::string> CacheEntry::read() const {
  try {
    const std::string file = read_file(path(), kMaxPackageBytes);
    std::string contents = file.substr(std::min(file.size(), name_.size()));
    if (!file.starts_with(hex(sha256({name_, contents})))) return std::nullopt;
    note_use(path());
    return contents;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a miss.
  }
  return std::nullopt;
}

void CacheEntry::write(std::string_view contents) const {
  try {
    std::error_code ignored;
    std::filesystem::create_directories(path().parent_path(), ignored);
    if (!std::filesystem::is_regular_file(path(), ignored)) std::filesystem::remove_all(path(), ignored);
    write_file_atomically(path(), hex(sha256({name_, contents})).append(contents));
    note_growth(path());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next reader misses.
  }
}

}  // namespace crosswarp
