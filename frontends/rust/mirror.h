// A folder that stands for `/`, and holds other versions of some files. It changes nothing that is already right, since
// Cargo goes by files' times, and never writes through one of its links.
#pragma once

#include <filesystem>
#include <string_view>

namespace crosswarp::rust {

class Mirror {
 public:
  explicit Mirror(std::filesystem::path root) : root_(std::move(root)) {}

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path of(const std::filesystem::path& real) const { return root_ / real.relative_path(); }

  void write(const std::filesystem::path& real, std::string_view text) const;
  // Links to each entry of a real folder that the mirror has no version of, except Cargo's own files.
  void link_entries(const std::filesystem::path& folder) const;
  void link(const std::filesystem::path& real) const;

 private:
  std::filesystem::path root_;
};

}  // namespace crosswarp::rust
