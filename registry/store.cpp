#include "registry/store.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <ranges>

#include "abi/base/error.h"
#include "abi/base/limits.h"
#include "abi/base/names.h"
#include "abi/base/printable.h"
#include "registry/digest.h"
#include "registry/files.h"
#include "registry/home.h"
#include "registry/records.h"

namespace crosswarp {
namespace {

namespace fs = std::filesystem;

// A name's index file says what is published. It is replaced atomically, after a package's file is written and before
// one is deleted, so an interrupted change leaves at worst an unreferenced file.

fs::path folder_of(const fs::path& home, const std::string& name) { return home / "store" / name; }

// Calls `visit(version, digest, removed)` for each line.
template <class Visit>
void scan_index(const fs::path& home, const std::string& name, Visit visit) {
  const fs::path index = folder_of(home, name) / "index";
  if (is_missing(index)) return;
  read_records(index, "index", "'VERSION sha256:DIGEST', so the index is damaged", [&](Words words) {
    const bool removed = words.size() == 3 && words[2] == "removed";
    const auto version = words.size() == 2 || removed ? parse_version(words[0]) : std::nullopt;
    if (!version || !is_digest(words[1])) return false;
    visit(*version, words[1], removed);
    return true;
  });
}

std::vector<Stored> read_index(const fs::path& home, const std::string& name) {
  std::vector<Stored> entries;
  scan_index(home, name, [&](const Version& version, std::string_view digest, bool removed) {
    entries.push_back({name, version, std::string(digest), removed, home});
  });
  return entries;
}

// Highest first, so that a reader's first match is usually its best, and later lines cost one comparison.
void write_index(const fs::path& folder, std::vector<Stored> entries) {
  std::ranges::sort(entries, std::greater(), &Stored::version);
  std::vector<std::string> lines;
  lines.reserve(entries.size());
  for (const Stored& entry : entries) {
    lines.push_back(formatted("{} {}{}", entry.version.text, entry.digest, entry.removed ? " removed" : ""));
  }
  write_file_atomically(folder / "index", records_text(folder / "index", "index", lines));
}

// Refuses a version that any store has recorded with different bytes.
void check_unchanged(const Stored& added) {
  for (const Stored& other : stored_versions(added.name)) {
    if (other.version != added.version || other.digest == added.digest) continue;
    fail(Code::kPackage,
         "{} {} {} in {} as {}, but this package is {}. A published version never changes: give it a new one{}",
         added.name, other.version.text, other.removed ? "was once published" : "is already published",
         other.home.native(), other.digest, added.digest,
         other.version.text == added.version.text ? "" : ", which differs in more than what follows '+'");
  }
}

bool holds(const fs::path& file, std::string_view bytes) {
  try {
    return read_file(file, bytes.size()) == bytes;
  } catch (const Error&) {
    return false;
  }
}

// Each store's copy of the highest version allowed. Where stores disagree on its bytes, the first decides.
std::vector<Stored> best_copies(const Reference& reference) {
  std::vector<Stored> copies;
  for (const fs::path& home : all_homes()) {
    scan_index(home, reference.name, [&](const Version& version, std::string_view digest, bool removed) {
      if (removed || (!copies.empty() && version < copies[0].version) || !reference.allows(version, digest)) return;
      if (!copies.empty() && version > copies[0].version) copies.clear();
      if (copies.empty() || digest == copies[0].digest) {
        copies.push_back({reference.name, version, std::string(digest), false, home});
      }
    });
  }
  return copies;
}

// Throws kNotFound, with the versions that are there and the likeliest cure.
[[noreturn]] void refuse_missing(const Reference& reference) {
  constexpr size_t kShown = 8;
  const std::vector<Stored> all = stored_versions(reference.name);
  const auto show = [](const Stored& it) { return it.version.text + (it.removed ? " (removed)" : ""); };
  const std::string places =
      joined(all_homes(), " or ", [](const fs::path& home) { return (home / "store").native(); });
  const std::string where = places.empty() ? "any store, as neither CROSSWARP_HOME nor HOME is set" : places;
  const bool is_pin = !reference.digest.empty() && !reference.version.text.empty();
  if (is_pin && std::ranges::count(all, reference.version, &Stored::version) == 0) {
    fail(Code::kNotFound, "{} is not in {}; get it with `crosswarp pull REGISTRY --lock FILE`", reference.text, where);
  }
  if (all.empty()) {
    std::error_code ignored;
    fail(Code::kNotFound, "there is no package {} in {}{}", reference.name, where,
         fs::is_regular_file(reference.text, ignored) ? formatted("; for the file, write ./{}", reference.text) : "");
  }
  fail(Code::kNotFound, "nothing in {} matches {}; {} has {}{}{}", where, reference.text, reference.name,
       joined(all | std::views::reverse | std::views::take(kShown), ", ", show),
       all.size() > kShown ? formatted(" and {} more", all.size() - kShown) : "",
       reference.digest.empty() && !all.back().version.is_release()
           ? formatted(". A pre-release must be asked for: {}@={}", reference.name, all.back().version.text)
           : "");
}

// Opens the first copy that is sound. If none is, the last one's error is thrown.
Found open_any(std::span<const Stored> copies, const Reference& reference, Signers signers) {
  const auto open = [&](const Stored& copy) {
    Found found{copy, open_stored(copy)};
    if (signers == Signers::kChecked && (reference.signer || trust_in(copy.name)))
      found.signer = check_signers(found.package, read_signatures(copy.file()), reference.signer);
    return found;
  };
  for (const Stored& copy : copies.first(copies.size() - 1)) {
    try {
      return open(copy);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next store has the same bytes.
    }
  }
  return open(copies.back());
}

// Those that any store has for these bytes. A damaged file gives none, so that publishing again mends it.
Signatures stored_signatures(const Stored& wanted) {
  Signatures all;
  for (Stored copy = wanted; const fs::path& home : all_homes()) {
    copy.home = home;
    try {
      all = merged(all, read_signatures(copy.file()));
    } catch (const Error&) {
      if (home == wanted.home && ::access(signature_file(copy.file()).c_str(), R_OK) != 0) throw;
    }
  }
  return all;
}

// Whether that changed anything.
bool add_signatures(const Stored& stored, const Signatures& added) {
  const Signatures known = stored_signatures(stored);
  const Signatures all = merged(added, known);
  if (all.empty()) return false;
  const std::string text = text_of(all.size() == known.size() ? known : all);
  if (holds(signature_file(stored.file()), text)) return false;
  write_file_atomically(signature_file(stored.file()), text);
  return true;
}

}  // namespace

fs::path Stored::file() const { return folder_of(home, name) / (digest.substr(kDigestPrefix.size()) + ".cwk"); }

bool Stored::is_writable() const { return home == own_home(); }

Signatures signatures_of(const Package& package) {
  return stored_signatures({package.manifest().name, {}, package.digest(), false, own_home().value_or("")});
}

bool publish(const Package& package, const Signatures& signatures, const std::function<void()>& check) {
  const Manifest& manifest = package.manifest();
  // Never store a package whose images are damaged.
  for (size_t i = 0; i < manifest.images.size(); ++i) package.image(i);
  const Stored added{manifest.name, parse_version(manifest.version).value(), package.digest(), false, home_directory()};
  check_signers(package, merged(signatures, stored_signatures(added)));
  for (const FileSignature& signature : signatures) {
    if (!is_for_other_bytes(signature, added.digest)) continue;
    fail(Code::kPackage, "{} {} is {}, but came with a signature of other bytes ({}). Sign it again, or delete that",
         added.name, added.version.text, added.digest, printable(signature.trusted_comment.substr(0, 256)));
  }
  const fs::path folder = folder_of(added.home, added.name);
  make_folders(folder);
  const ExclusiveLock lock(folder / "lock");
  remove_partial_files(folder);
  check_unchanged(added);

  std::vector<Stored> entries = read_index(added.home, added.name);
  if (std::ranges::any_of(entries, [&](const Stored& it) { return it.version == added.version && !it.removed; })) {
    const bool has_signed = add_signatures(added, signatures);
    if (holds(added.file(), package.bytes())) return has_signed;
    write_file_atomically(added.file(), package.bytes());
    return true;
  }
  if (check) check();
  std::erase_if(entries, [&](const Stored& it) { return it.version == added.version; });
  entries.push_back(added);
  const bool was_missing = is_missing(added.file());
  write_file_atomically(added.file(), package.bytes());
  try {
    add_signatures(added, signatures);
    // The files must reach the disk before the index that names them.
    sync_folder(folder);
    write_index(folder, std::move(entries));
  } catch (const Error&) {
    if (std::error_code ignored; was_missing) {
      fs::remove(signature_file(added.file()), ignored);
      fs::remove(added.file(), ignored);
    }
    throw;
  }
  sync_folder(folder);
  return true;
}

Stored remove_from_store(const Reference& reference) {
  if (reference.kind != Reference::Kind::kExact && reference.kind != Reference::Kind::kDigest) {
    fail(Code::kUsage, "{} may match several versions; name one, as in {}@=1.2.3", reference.text, reference.name);
  }
  const fs::path home = home_directory();
  const fs::path folder = folder_of(home, reference.name);
  std::optional<ExclusiveLock> lock;
  std::vector<Stored> entries;
  if (!is_missing(folder)) {
    lock.emplace(folder / "lock");
    entries = read_index(home, reference.name);
  }
  const auto found = std::ranges::find_if(entries, [&](const Stored& it) {
    // One that is marked but still has its file is a removal that was cut short.
    return reference.allows(it.version, it.digest) && (!it.removed || !is_missing(it.file()));
  });
  if (found == entries.end()) {
    const std::vector<Stored> elsewhere = best_copies(reference);
    if (elsewhere.empty()) refuse_missing(reference);
    fail(Code::kUsage, "{} is in {}, which is on CROSSWARP_PATH and so is only read", reference.text,
         elsewhere[0].home.native());
  }
  found->removed = true;
  write_index(folder, entries);
  sync_folder(folder);
  for (const fs::path& file : {signature_file(found->file()), found->file()}) {
    if (std::error_code error; !fs::remove(file, error) && error)
      fail(Code::kPackage, "cannot delete {}: {}", file.native(), error.message());
  }
  return *found;
}

std::vector<std::string> stored_names() { return package_names_in("store"); }

std::vector<Stored> stored_versions(const std::string& name) {
  std::vector<Stored> all;
  for (const fs::path& home : all_homes()) std::ranges::move(read_index(home, name), std::back_inserter(all));
  std::ranges::stable_sort(all, {}, &Stored::version);
  return all;
}

Package open_stored(const Stored& stored) {
  const fs::path file = stored.file();
  const auto damaged = [&] { return formatted("the store's copy of {} {}", stored.name, stored.version.text); };
  std::string bytes;
  try {
    bytes = read_file(file, kMaxPackageBytes);
  } catch (const Error& error) {
    fail(error.code, "{}: {}; publish or pull it again", damaged(), error.message);
  }
  if (const std::string found = file_digest(bytes); found != stored.digest) {
    fail(Code::kPackage, "{} is damaged: {} has the digest {}; publish or pull it again", damaged(), file.native(),
         found);
  }
  Package package(std::move(bytes), file.native());
  if (package.manifest().name != stored.name || package.manifest().version != stored.version.text) {
    fail(Code::kPackage, "{} is {} {}, so the index beside {} is damaged", damaged(), package.manifest().name,
         package.manifest().version, file.native());
  }
  return package;
}

Found find_in_stores(const Reference& reference, Signers signers) {
  // A version may be removed between reading the index and reading the file. The next try sees the new index.
  constexpr int kTries = 8;
  for (int tries = 1;; ++tries) {
    const std::vector<Stored> copies = best_copies(reference);
    if (copies.empty()) refuse_missing(reference);
    try {
      return open_any(copies, reference, signers);
    } catch (const Error& error) {
      if (error.code != Code::kNotFound || tries == kTries) throw;
    }
  }
}

}  // namespace crosswarp
