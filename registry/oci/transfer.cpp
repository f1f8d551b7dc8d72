#include "registry/oci/transfer.h"

#include <algorithm>

#include "abi/base/error.h"

namespace crosswarp::oci {
namespace {

using compatibility::Sibling;

std::optional<Package> whole_copy(const Wanted& wanted) {
  try {
    return find_in_stores(parse_reference(wanted.name + "@" + wanted.digest), Signers::kIgnored).package;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void check_identity(const Repository& repository, const Wanted& wanted, const Manifest& manifest) {
  if (manifest.name != wanted.name || (!wanted.version.empty() && manifest.version != wanted.version)) {
    fail(Code::kPackage, "{}@{} is {} {}, but should be {}{}{}", repository.address(), wanted.digest, manifest.name,
         manifest.version, wanted.name, wanted.version.empty() ? "" : " ", wanted.version);
  }
}

// From the stores if it is there. Gives whether it was not.
std::pair<Package, bool> obtain(const Repository& repository, const Wanted& wanted) {
  std::optional<Package> package = whole_copy(wanted);
  const bool is_new = !package;
  if (is_new) package = repository.download(wanted.digest);
  check_identity(repository, wanted, package->manifest());
  return {std::move(*package), is_new};
}

// `publish` may not have seen them: a release job's store starts empty.
std::vector<Sibling> remote_siblings(const Repository& repository, const std::string& name,
                                     const std::vector<Version>& versions) {
  std::vector<Sibling> siblings;
  siblings.reserve(versions.size());
  for (const Version& version : versions) {
    siblings.emplace_back(
        version, [&] { return obtain(repository, {name, repository.digest_of(version), version.text}).first; });
  }
  return siblings;
}

// A registry cannot write a tag only if it is absent, so another push may have crossed this one.
void read_back(const Repository& repository, const Stored& stored) {
  const std::string address = repository.address_of(stored.version);
  const auto unconfirmed = [&] { return formatted("{} was sent, but cannot be read back", address); };
  const std::string digest = within(unconfirmed, [&] { return repository.digest_of(stored.version); });
  if (digest != stored.digest) {
    fail(Code::kPackage,
         "{} was sent as {}, but reads back as {}: the registry did not keep it, or another push replaced it. Give it "
         "a new version",
         address, stored.digest, digest);
  }
  within(unconfirmed, [&] { repository.download(digest); });
}

bool has_signers(const Package& package, const Signatures& signatures, const Wanted& wanted) {
  try {
    check_signers(package, signatures, wanted.signer);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// Whether the registry lacked any.
bool push_signatures(const Repository& repository, const Package& package) {
  const Signatures ours = signatures_of(package);
  if (ours.empty()) return false;
  const Signatures theirs = repository.signatures_of(package.digest());
  const Signatures all = merged(ours, theirs);
  if (all.size() == merged(theirs, {}).size()) return false;
  repository.upload_signatures(package, all);
  const Signatures kept = merged(repository.signatures_of(package.digest()), {});
  if (merged(kept, ours).size() != kept.size()) {
    fail(Code::kPackage, "the signatures of {}@{} were sent, but another push replaced them. Push it again",
         repository.address(), package.digest());
  }
  return true;
}

}  // namespace

Wanted newest_allowed(const Remote& remote, const Reference& reference) {
  if (reference.kind == Reference::Kind::kDigest) return {reference.name, reference.digest};
  const Repository repository(remote, reference.name);
  const std::vector<Version> versions = repository.versions();
  if (versions.empty()) fail(Code::kNotFound, "there is no package at {}", repository.address());
  const auto best = std::ranges::find_if(versions, [&](const Version& it) { return reference.allows(it, ""); });
  if (best == versions.end()) {
    constexpr size_t kShown = 8;
    const std::span shown(versions.data(), std::min(versions.size(), kShown));
    fail(Code::kNotFound, "nothing at {} matches {}; it has {}{}", repository.address(), reference.text,
         joined(shown, ", ", [](const Version& it) { return it.text; }), versions.size() > kShown ? " and more" : "");
  }
  return {reference.name, repository.digest_of(*best), best->text, {}, true};
}

std::pair<Package, bool> pull(const Remote& remote, const Wanted& wanted) {
  const Repository repository(remote, wanted.name);
  auto [package, is_new] = obtain(repository, wanted);
  const Signatures known = signatures_of(package);
  if (!is_new && !wanted.is_by_tag && has_signers(package, known, wanted)) return {std::move(package), false};
  const Signatures theirs = repository.signatures_of(wanted.digest);
  const Signatures all = merged(theirs, known);
  check_signers(package, all, wanted.signer);
  is_new = is_new || all.size() > known.size();
  if (is_new) publish(package, theirs);
  return {std::move(package), is_new};
}

bool push(const Remote& remote, const Found& found, const compatibility::Warn& warn) {
  const Stored& stored = found.stored;
  const Repository repository(remote, stored.name);
  const std::vector<Version> versions = repository.versions();
  const auto listed = std::ranges::find(versions, stored.version);
  const bool is_listed = listed != versions.end();
  if (!is_listed) check_against_siblings(found.package, remote_siblings(repository, stored.name, versions), warn);
  // A list of tags may lag behind the tags, so the tag itself has the last word.
  const std::optional<std::string> digest =
      is_listed ? repository.digest_of(*listed) : repository.find_digest(stored.version);
  if (!digest) {
    push_signatures(repository, found.package);  // First, so that nobody sees the version without them.
    repository.upload(found.package, stored.version);
    read_back(repository, stored);
    return true;
  }
  if (*digest != stored.digest) {
    fail(Code::kPackage, "{} is already {}, but {} {} here is {}. A published version never changes: give it a new one",
         repository.address_of(is_listed ? *listed : stored.version), *digest, stored.name, stored.version.text,
         stored.digest);
  }
  return push_signatures(repository, found.package);
}

}  // namespace crosswarp::oci
