// What the host's dependencies declare, as far as their sources show without being compiled. It tells whether an import
// that no code names can matter: a trait, or a glob.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace crosswarp::hosting {

struct Library {
  using Names = std::set<std::string, std::less<>>;

  // `compiled` is the file that rustc is given for it. One that cannot be `no_std` is left empty.
  explicit Library(const std::filesystem::path& compiled);

  Names items;
  std::map<std::string, Names, std::less<>> traits;  // With their members.
};

}  // namespace crosswarp::hosting
