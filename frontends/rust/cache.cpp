#include "frontends/rust/cache.h"

#include <map>
#include <memory>
#include <mutex>

#include "abi/base/error.h"
#include "abi/base/limits.h"
#include "frontends/support/diagnostic.h"
#include "frontends/support/source_text.h"
#include "registry/digest.h"
#include "registry/eviction.h"
#include "registry/files.h"

namespace crosswarp::rust {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDigests = "digests";

// With each file's mode, since one of them is a program.
std::string digests_of(const fs::path& folder, const std::vector<fs::path>& files) {
  return joined(files, "\n", [&](const fs::path& file) {
    const bool is_program = (fs::status(folder / file).permissions() & fs::perms::owner_exec) != fs::perms::none;
    return formatted("{} {}", file_digest(read_file(folder / file, kMaxPackageBytes)), is_program);
  });
}

// If the folder is whole, this process holds it from now on.
bool take(const fs::path& folder, const std::vector<fs::path>& files) {
  static std::mutex mutex;
  static std::map<fs::path, std::unique_ptr<FolderUse>> held;
  const std::scoped_lock lock(mutex);
  if (held.contains(folder)) return true;
  auto use = std::make_unique<FolderUse>(folder);
  try {
    if (!use->is_held() || read_file(folder / kDigests, kMaxSourceBytes) != digests_of(folder, files)) return false;
  } catch (const Error&) {
    return false;
  }
  note_use(folder);
  held[folder] = std::move(use);
  return true;
}

// Held, so that it is not evicted half made.
std::unique_ptr<FolderUse> make_attempt(const fs::path& attempt) {
  while (true) {
    fs::remove_all(attempt);
    fs::create_directory(attempt);
    if (auto use = std::make_unique<FolderUse>(attempt); use->is_held()) return use;
  }
}

}  // namespace

fs::path cached_folder(const std::string& name, const std::vector<fs::path>& files,
                       const std::function<void(const fs::path&)>& fill) {
  const fs::path cache = cache_directory() / "rust";
  fs::path folder = cache / name;
  std::string cause;
  try {
    if (take(folder, files)) return folder;
    fs::create_directories(cache);
    const ExclusiveLock lock(cache / (name + ".lock"));
    // Another process may have filled it while this one waited for the lock.
    if (take(folder, files)) return folder;

    const fs::path attempt = cache / (name + ".partial");
    const std::unique_ptr<FolderUse> use = make_attempt(attempt);
    fill(attempt);
    write_file_atomically(attempt / kDigests, digests_of(attempt, files));
    std::error_code ignored;  // It may be being evicted.
    fs::remove_all(folder, ignored);
    fs::rename(attempt, folder);
    take(folder, files);
    note_growth(folder);
    return folder;
  } catch (const fs::filesystem_error& error) {
    cause = error.code().message();
  } catch (const Error& error) {
    cause = error.message;
  }
  throw BuildError(
      formatted("cannot keep Rust's libraries in {}: {}. Set CROSSWARP_HOME to a folder that can be written.",
                cache.native(), cause));
}

}  // namespace crosswarp::rust
