#include "registry/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <limits>
#include <random>
#include <system_error>
#include <utility>

#include "abi/base/error.h"

namespace crosswarp {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view verb, const fs::path& path, int cause) {
  fail(cause == ENOENT ? Code::kNotFound : Code::kPackage, "cannot {} {}: {}", verb, path.native(),
       std::generic_category().message(cause));
}

// Owns a file descriptor, which is negative if opening failed.
struct Descriptor {
  explicit Descriptor(int number) : number(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) ::close(number);
  }

  int number;
};

bool write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(file.number, bytes.data(), bytes.size()));
    if (count < 0) return false;
    bytes.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

// A temporary file beside `target`. `commit` renames it over the target; without that, it is deleted.
class Replacement {
 public:
  Replacement(fs::path target, mode_t mode)
      : target_(std::move(target)),
        partial_(target_.parent_path() / unique_name()),
        file_(::open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)) {}
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (is_open() && !is_in_place_) ::unlink(partial_.c_str());
  }

  bool is_open() const { return file_.number >= 0; }

  // Gives it the target's owner, group, access control list and mode, if this user may.
  bool copy_access(const struct stat& old) const {
    constexpr const char* kList = "system.posix_acl_access";
    constexpr size_t kMaxListBytes = 65536;
    struct stat own{};
    if (::fstat(file_.number, &own) != 0) return false;
    const bool is_alike = own.st_uid == old.st_uid && own.st_gid == old.st_gid;
    if (!is_alike && ::fchown(file_.number, old.st_uid, old.st_gid) != 0) return false;
    std::string list(kMaxListBytes, '\0');
    if (const ssize_t size = ::getxattr(target_.c_str(), kList, list.data(), list.size()); size < 0) {
      ::fremovexattr(file_.number, kList);  // It may have inherited its folder's default list.
    } else if (::fsetxattr(file_.number, kList, list.data(), static_cast<size_t>(size), 0) != 0) {
      return false;
    }
    return ::fchmod(file_.number, old.st_mode & ALLPERMS) == 0;
  }

  // False, with errno set, if any step fails. The target is then untouched.
  bool commit(std::string_view bytes) {
    is_in_place_ = is_open() && write_all(file_, bytes) && ::fsync(file_.number) == 0 &&
                   ::rename(partial_.c_str(), target_.c_str()) == 0;
    return is_in_place_;
  }

 private:
  static std::string unique_name() {
    std::random_device random;
    return formatted(".crosswarp-{:08x}{:08x}.partial", random(), random());
  }

  fs::path target_;
  fs::path partial_;
  Descriptor file_;
  bool is_in_place_ = false;
};

// If the write fails, as on a full disk, the old bytes are put back into the blocks that they already had.
void write_in_place(const fs::path& path, std::string_view bytes) {
  const std::string old = read_file(path, std::numeric_limits<size_t>::max());
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (file.number < 0) fail_to("write", path, errno);
  const auto hold = [&](std::string_view contents) {
    return ::lseek(file.number, 0, SEEK_SET) == 0 && write_all(file, contents) &&
           ::ftruncate(file.number, std::ssize(contents)) == 0 && ::fsync(file.number) == 0;
  };
  // Block signals, so that only SIGKILL can end the process half way.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &before);
  const int cause = hold(bytes) ? 0 : errno;
  if (cause != 0) hold(old);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (cause != 0) fail_to("write", path, cause);
}

// Renaming over a device such as /dev/null would replace it, and a pipe cannot be written in one step.
void require_regular(const fs::path& path) {
  if (std::error_code ignored; fs::is_other(path, ignored)) {
    fail(Code::kPackage, "cannot write {}: it is not a regular file", path.native());
  }
}

}  // namespace

std::string read_file(const fs::path& path, size_t max_bytes) {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (file.number < 0 || ::fstat(file.number, &status) != 0) fail_to("read", path, errno);
  if (S_ISDIR(status.st_mode)) fail_to("read", path, EISDIR);
  if (!S_ISREG(status.st_mode)) fail(Code::kPackage, "cannot read {}: it is not a regular file", path.native());
  const auto size = static_cast<size_t>(status.st_size);
  if (size > max_bytes) fail(Code::kPackage, "{} is {} bytes, but the limit is {}", path.native(), size, max_bytes);

  std::string bytes(size, '\0');
  size_t done = 0;
  while (done < size) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file.number, bytes.data() + done, size - done));
    if (count < 0) fail_to("read", path, errno);
    if (count == 0) break;
    done += static_cast<size_t>(count);
  }
  bytes.resize(done);
  return bytes;
}

void write_file_atomically(const fs::path& path, std::string_view bytes) {
  require_regular(path);
  if (Replacement file(path, DEFFILEMODE); !file.commit(bytes)) fail_to("write", path, errno);
}

void write_output(const fs::path& path, std::string_view bytes) {
  require_regular(path);
  struct stat old{};
  // This also fails for a link that the system would refuse to follow, such as a stranger's in /tmp.
  if (::stat(path.c_str(), &old) != 0) {
    if (errno != ENOENT) fail_to("write", path, errno);
    return write_file_atomically(followed(path), bytes);
  }
  if (S_ISDIR(old.st_mode)) fail_to("write", path, EISDIR);
  // A rename would part the file from its other hard links.
  if (old.st_nlink == 1) {
    Replacement file(followed(path), S_IRUSR | S_IWUSR);
    if (!file.is_open() && errno != EACCES) fail_to("write", path, errno);
    if (file.is_open() && file.copy_access(old)) {
      if (file.commit(bytes)) return;
      // A file that is mounted, as into a container, cannot be renamed over.
      if (errno != EBUSY) fail_to("write", path, errno);
    }
  }
  write_in_place(path, bytes);
}

bool is_missing(const fs::path& path) {
  std::error_code ignored;
  return fs::status(path, ignored).type() == fs::file_type::not_found;
}

fs::path followed(const fs::path& path) {
  constexpr int kMaxLinks = 40;
  fs::path file = path;
  std::error_code ignored;
  for (int links = 0; fs::is_symlink(file, ignored); ++links) {
    if (links == kMaxLinks) fail_to("follow", path, ELOOP);
    file = file.parent_path() / fs::read_symlink(file);
  }
  return file;
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  const auto place = [](const fs::path& path) { return fs::weakly_canonical(fs::absolute(followed(path))); };
  std::error_code ignored;
  return fs::exists(a, ignored) ? fs::equivalent(a, b, ignored) : place(a) == place(b);
}

void remove_partial_files(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".partial") fs::remove(entry.path(), ignored);
  }
}

void make_folders(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail_to("make the folder", folder, error.value());
}

void sync_folder(const fs::path& folder) {
  const Descriptor opened(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  // EINVAL means that the file system cannot sync a folder.
  if (opened.number < 0 || (::fsync(opened.number) != 0 && errno != EINVAL)) fail_to("write", folder, errno);
}

ExclusiveLock::ExclusiveLock(const fs::path& path) {
  std::error_code ignored;
  const int mode = fs::is_directory(path, ignored) ? O_RDONLY : O_RDWR | O_CREAT;
  Descriptor file(::open(path.c_str(), mode | O_CLOEXEC, 0666));
  if (file.number < 0 || TEMP_FAILURE_RETRY(::flock(file.number, LOCK_EX)) != 0) fail_to("lock", path, errno);
  descriptor_ = std::exchange(file.number, -1);
}

ExclusiveLock::~ExclusiveLock() { ::close(descriptor_); }

}  // namespace crosswarp
