// Lock files, which pin each of a project's references to one version and digest. docs/registry.md gives the format.
//
// A file that has been read pins no reference twice, and each pin satisfies its reference. Nothing is cached: each call
// reads the file again, so any thread may call these.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "registry/reference.h"

namespace crosswarp {

// The lock file that applies without being asked for, if it is in the working directory.
inline constexpr const char* kLocalLockFile = "crosswarp.lock";

struct Pin {
  Reference reference;
  Version version;
  std::string digest;
  std::optional<PinnedSigner> signer;
};

// Throws kNotFound if the file is missing, and kPackage if it is malformed.
std::vector<Pin> read_lock_file(const std::filesystem::path& file);
// Replaces the file, with its lines sorted so that it diffs well.
void write_lock_file(const std::filesystem::path& file, std::span<const Pin> pins);

// The pin whose reference has the same text, or else the only pinned package that `reference` allows. Throws kNotFound
// if there is none, or several.
Pin find_pin(const std::filesystem::path& file, const Reference& reference);

// `find_pin`'s result as a reference by digest, which matches the pinned bytes and nothing else.
Reference pinned(const std::filesystem::path& file, const Reference& reference);

// The pin in kLocalLockFile whose reference has the same text. Nothing if there is none, if another user owns the file,
// or if CROSSWARP_NO_LOCK is set.
std::optional<Pin> find_local_pin(const Reference& reference);

// `find_local_pin`'s result as a reference by digest, or `reference` itself if there is no such pin.
Reference locally_pinned(const Reference& reference);

}  // namespace crosswarp
