// Reading and writing whole files, and locking between processes. Any thread may call these.
//
// A failure is an Error that names the path and the cause: kNotFound if the path does not
// exist, and otherwise kPackage.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace crosswarp {

// Refuses, without reading it, a file that is larger than `max_bytes` or is not a regular file.
std::string read_file(const std::filesystem::path& path, size_t max_bytes);

// Readers see the old file or the whole new one, even if this process is killed or the disk fills.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes);

// Writes a file that the user named, keeping its mode, owner, and hard or symbolic links. The write is atomic where a
// rename can keep those. Otherwise it is done in place, where only SIGKILL or a loss of power can leave it partial.
void write_output(const std::filesystem::path& path, std::string_view bytes);

// False if that cannot be told, as without permission.
bool is_missing(const std::filesystem::path& path);

// Follows `path` through symbolic links to the final target, which need not exist.
std::filesystem::path followed(const std::filesystem::path& path);

// Whether writing one would write the other. Neither need exist.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

// Deletes the temporary files of atomic writes that were killed. The caller ensures that nobody is writing in `folder`.
void remove_partial_files(const std::filesystem::path& folder);

void make_folders(const std::filesystem::path& folder);

// Calls fsync on `folder`, so that the renames made in it so far survive a loss of power.
void sync_folder(const std::filesystem::path& folder);

// Holds flock(LOCK_EX) on `path`: a folder, or a file that is created if it is missing. The constructor blocks until no
// other process or thread holds it, and the system releases it if the holder dies. On a network file system, only a
// lock on a file excludes other machines.
class ExclusiveLock {
 public:
  explicit ExclusiveLock(const std::filesystem::path& path);
  ExclusiveLock(const ExclusiveLock&) = delete;
  ExclusiveLock& operator=(const ExclusiveLock&) = delete;
  ~ExclusiveLock();

 private:
  int descriptor_;
};

}  // namespace crosswarp
