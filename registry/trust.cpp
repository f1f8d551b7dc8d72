#include "registry/trust.h"

#include <algorithm>

#include "abi/base/error.h"
#include "abi/base/names.h"
#include "registry/files.h"
#include "registry/home.h"
#include "registry/records.h"

namespace crosswarp {
namespace {

namespace fs = std::filesystem;

fs::path trust_folder(const fs::path& home) { return home / "trust"; }

std::string names_of(std::span<const PublicKey> keys) {
  return joined(keys, " or ", [](const PublicKey& key) { return name_of(key.id); });
}

// `demand` says who wants one of these keys.
PublicKey require_signer(const Package& package, const SignedBytes& bytes, const Signatures& signatures,
                         std::span<const PublicKey> keys, const std::string& demand) {
  std::string found = "is not signed";
  if (!signatures.empty())
    found = "is signed only by key " + joined(signatures, " and ", [](const auto& it) { return name_of(it.key); });
  for (const FileSignature& signature : signatures) {
    for (const PublicKey& key : keys) {
      if (bytes.is_signed_by(key, signature)) return key;
      if (key.id == signature.key)
        found = formatted("does not match its signature from key {}: one of the two was changed or swapped",
                          name_of(key.id));
    }
  }
  fail(Code::kPackage, "{} {} {}. {}", package.manifest().name, package.manifest().version, found, demand);
}

}  // namespace

std::optional<Trust> trust_in(const std::string& name) {
  for (const fs::path& home : all_homes()) {
    Trust trust{.file = trust_folder(home) / name};
    // A link that leads nowhere is an error, and not the absence of a list.
    if (std::error_code ignored; is_missing(trust.file) && !fs::is_symlink(trust.file, ignored)) continue;
    read_records(trust.file, "trust", "a minisign public key, in base64", [&](Words words) {
      const std::optional<PublicKey> key = words.size() == 1 ? parse_public_key(words[0]) : std::nullopt;
      if (key) trust.keys.push_back(*key);
      return key.has_value();
    });
    return trust;
  }
  return std::nullopt;
}

std::vector<std::string> trusted_names() { return package_names_in("trust"); }

void change_trust(const std::string& name, const std::function<void(std::vector<PublicKey>&)>& change) {
  const fs::path folder = trust_folder(home_directory());
  const fs::path file = folder / name;
  make_folders(folder);
  const ExclusiveLock lock(folder / ".lock");
  std::vector<PublicKey> keys = trust_in(name).value_or(Trust()).keys;
  change(keys);
  std::vector<std::string> lines;
  lines.reserve(keys.size());
  for (const PublicKey& key : keys) lines.push_back(text_of(key));
  write_output(file, records_text(file, "trust", lines, comments_in(file, "trust")));
  sync_folder(folder);
}

bool forget_trust(const std::string& name) {
  const fs::path folder = trust_folder(home_directory());
  if (is_missing(folder)) return false;
  const ExclusiveLock lock(folder / ".lock");
  return fs::remove(folder / name);
}

std::optional<PublicKey> check_signers(const Package& package, const Signatures& signatures,
                                       const std::optional<PinnedSigner>& pinned) {
  const std::string& name = package.manifest().name;
  const std::optional<Trust> trust = trust_in(name);
  if (!trust && !pinned) return std::nullopt;
  if (trust && trust->keys.empty()) {
    fail(Code::kPackage,
         "every key for {0} has been withdrawn from {1}, so no version is accepted. Add one with `crosswarp trust {0} "
         "KEY`, or stop asking for one with `crosswarp trust {0} --forget`",
         name, trust->file.native());
  }
  const SignedBytes bytes(package.bytes());
  std::optional<PublicKey> signer;
  if (trust) {
    signer = require_signer(
        package, bytes, signatures, trust->keys,
        formatted("{} accepts only what key {} has signed", trust->file.native(), names_of(trust->keys)));
  }
  if (pinned) {
    signer =
        require_signer(package, bytes, signatures, {&pinned->key, 1},
                       formatted("{} records key {} as its signer; to accept another, delete that key from the file",
                                 pinned->pinned_by, name_of(pinned->key.id)));
  }
  return signer;
}

}  // namespace crosswarp
