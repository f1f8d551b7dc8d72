#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace crosswarp {

// One file under CROSSWARP_HOME/cache, named by all that its contents depend on. Many processes may
// share it. It only ever saves time, so it never fails: a damaged entry is a missing one.
class CacheEntry {
 public:
  CacheEntry(std::string_view kind, std::initializer_list<std::string_view> key);

  std::optional<std::string> read() const;
  void write(std::string_view contents) const;

 private:
  std::filesystem::path path() const;

  std::string kind_;
  std::string name_;
};

}  // namespace crosswarp
