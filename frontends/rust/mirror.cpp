#include "frontends/rust/mirror.h"

#include <set>

#include "frontends/support/source_text.h"

namespace crosswarp::rust {

namespace fs = std::filesystem;

void Mirror::write(const fs::path& real, std::string_view text) const {
  fs::path path = root_;
  for (const fs::path& part : real.relative_path()) {
    path /= part;
    if (fs::is_symlink(path)) fs::remove(path);
  }
  make_folders(path.parent_path());
  if (!fs::is_regular_file(path) || read_file(path, kMaxSourceBytes) != text) write_file_atomically(path, text);
}

void Mirror::link_entries(const fs::path& folder) const {
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(of(folder)), {})) {
    if (fs::is_symlink(path) && is_missing(folder / path.filename())) fs::remove(path);
  }
  std::error_code unreadable;
  for (const fs::path& path : fs::directory_iterator(folder, unreadable)) {
    const fs::path name = path.filename();
    if (name != "Cargo.toml" && name != "Cargo.lock" && name != "target") link(path);
  }
}

void Mirror::link(const fs::path& real) const {
  if (!is_missing(real) && !fs::exists(fs::symlink_status(of(real)))) fs::create_symlink(real, of(real));
}

}  // namespace crosswarp::rust
