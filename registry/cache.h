// The on-disk cache under CROSSWARP_HOME/cache, which holds compilers' outputs and the CPU device's machine code.
//
// An entry is named by a hash of its key, replaced atomically, and checksummed, so threads and processes share the
// cache without locks. It only saves time, so I/O errors are not reported: a damaged entry reads as a missing one.
// registry/eviction.h bounds its size.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace crosswarp {

// A handle to one entry, which need not exist.
class CacheEntry {
 public:
  // `kind` is the subfolder. `key` must hold everything that the contents depend on.
  CacheEntry(std::string_view kind, std::initializer_list<std::string_view> key);

  std::optional<std::string> read() const;
  void write(std::string_view contents) const;

 private:
  std::filesystem::path path() const;

  std::string kind_;
  std::string name_;
};

}  // namespace crosswarp
