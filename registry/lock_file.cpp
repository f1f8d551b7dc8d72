#include "registry/lock_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "abi/base/environment.h"
#include "abi/base/error.h"
#include "registry/files.h"
#include "registry/records.h"

namespace crosswarp {
namespace {

// In a folder that others may write, such as /tmp, another user's file must not choose which code runs. So the user
// must own both the link, if it is one, and its target. A dangling link passes, so that reading it reports the error.
bool is_users_own(const char* file) {
  struct stat status{};
  if (::lstat(file, &status) != 0 || status.st_uid != ::geteuid()) return false;
  return ::stat(file, &status) != 0 || status.st_uid == ::geteuid();
}

Reference reference_to(const Pin& pin, const std::filesystem::path& file) {
  const std::string& name = pin.reference.name;
  return {.text = formatted("{}@{} ({}, as pinned by {})", name, pin.digest, pin.version.text, file.native()),
          .name = name,
          .kind = Reference::Kind::kDigest,
          .version = pin.version,
          .digest = pin.digest,
          .signer = pin.signer};
}

}  // namespace

std::vector<Pin> read_lock_file(const std::filesystem::path& file) {
  if (file.empty()) fail(Code::kUsage, "the lock file's path is empty");
  std::vector<Pin> pins;
  std::set<std::string> seen;
  read_records(file, "lock", "'REFERENCE VERSION sha256:DIGEST', and perhaps a public key", [&](Words words) {
    const std::optional<PublicKey> key = words.size() == 4 ? parse_public_key(words[3]) : std::nullopt;
    const auto version = words.size() == 3 || key ? parse_version(words[1]) : std::nullopt;
    if (!version || !is_digest(words[2])) return false;
    const Reference reference = within([&] { return file.native(); }, [&] { return parse_reference(words[0]); });
    if (!reference.allows(*version, words[2])) {
      fail(Code::kPackage, "{} pins {} to {}, which it does not allow", file.native(), reference.text, version->text);
    }
    if (!seen.insert(reference.text).second) fail(Code::kPackage, "{} pins {} twice", file.native(), reference.text);
    pins.push_back({reference, *version, std::string(words[2])});
    if (key) pins.back().signer = {*key, file};
    return true;
  });
  return pins;
}

void write_lock_file(const std::filesystem::path& file, std::span<const Pin> pins) {
  std::vector<std::string> lines;
  for (const Pin& pin : pins) {
    lines.push_back(formatted("{} {} {}{}", pin.reference.text, pin.version.text, pin.digest,
                              pin.signer ? " " + text_of(pin.signer->key) : ""));
  }
  std::ranges::sort(lines);
  const bool has_signer = std::ranges::any_of(pins, [](const Pin& pin) { return pin.signer.has_value(); });
  write_output(file, records_text(file, "lock", lines, comments_in(file, "lock"), has_signer ? 2 : 1));
}

Pin find_pin(const std::filesystem::path& file, const Reference& reference) {
  std::vector<Pin> allowed;
  for (const Pin& pin : read_lock_file(file)) {
    if (pin.reference.text == reference.text) return pin;
    if (pin.reference.name == reference.name && reference.allows(pin.version, pin.digest) &&
        std::ranges::count(allowed, pin.digest, &Pin::digest) == 0) {
      allowed.push_back(pin);
    }
  }
  if (allowed.size() == 1) return allowed[0];
  const std::string several = joined(allowed, " and ", [](const Pin& pin) { return pin.version.text; });
  fail(Code::kNotFound, "{0} does not pin {1}{2}; add it with `crosswarp lock '{1}'`", file.native(), reference.text,
       allowed.empty() ? "" : ", which allows " + several);
}

Reference pinned(const std::filesystem::path& file, const Reference& reference) {
  return reference_to(find_pin(file, reference), file);
}

std::optional<Pin> find_local_pin(const Reference& reference) {
  if (environment_flag("CROSSWARP_NO_LOCK") || !is_users_own(kLocalLockFile)) return std::nullopt;
  std::vector<Pin> pins;
  try {
    pins = read_lock_file(kLocalLockFile);
  } catch (const Error& error) {
    // Never kNotFound, which a caller may take to mean that it should look elsewhere.
    fail(Code::kPackage,
         "{}\nThat is the working folder's lock file. Mend it, or set CROSSWARP_NO_LOCK=1 to ignore it.",
         error.message);
  }
  const auto found = std::ranges::find_if(pins, [&](const Pin& pin) { return pin.reference.text == reference.text; });
  return found == pins.end() ? std::nullopt : std::optional(*found);
}

Reference locally_pinned(const Reference& reference) {
  const std::optional<Pin> pin = find_local_pin(reference);
  return pin ? reference_to(*pin, kLocalLockFile) : reference;
}

}  // namespace crosswarp
