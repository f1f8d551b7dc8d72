// Copies packages between the store and an OCI registry. Whatever fails, neither side is left with half a package, and
// neither has a version changed.
#pragma once

#include "registry/compatibility/siblings.h"
#include "registry/oci/repository.h"
#include "registry/store.h"

namespace crosswarp::oci {

// What is to be pulled. A reference by digest tells no version.
struct Wanted {
  std::string name;
  std::string digest;
  std::string version;
  std::optional<PinnedSigner> signer;
  bool is_by_tag = false;  // Otherwise a stored copy that has the signatures which it needs takes no network.
};

Wanted newest_allowed(const Remote& remote, const Reference& reference);

// Gives the package, and whether the stores lacked it or a signature of it.
std::pair<Package, bool> pull(const Remote& remote, const Wanted& wanted);

// Whether the registry lacked it, or a signature of it. It is first held to the versions that are there, and afterwards
// read back.
bool push(const Remote& remote, const Found& found, const compatibility::Warn& warn);

}  // namespace crosswarp::oci
