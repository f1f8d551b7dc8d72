// The local store of published packages, as files named by their digests. docs/registry.md gives the layout.
//
// CROSSWARP_HOME holds the writable store, and each folder in CROSSWARP_PATH a read-only one. A published version never
// changes its bytes. Any number of threads and processes may use a store at once, and be killed at any time: writers
// lock one package name and replace its files atomically, and readers take no lock.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "registry/package.h"
#include "registry/reference.h"

namespace crosswarp {

// What a store records of one version.
struct Stored {
  std::string name;
  Version version;
  std::string digest;          // "sha256:..."
  bool removed = false;        // Its file is deleted, but the record stays so that the version cannot be reused.
  std::filesystem::path home;  // Of its store.

  std::filesystem::path file() const;
  bool is_writable() const;  // Whether its store is that of CROSSWARP_HOME.
};

// Puts `package` in the writable store, and returns whether that changed anything. Publishing the same bytes again is
// harmless, and repairs a damaged copy. Different bytes for a known version are refused, even if it has been removed.
//
// `signatures` are added to those that it has. Together they must satisfy registry/trust.h. If the version is new,
// `check` runs first, under the name's lock. It refuses the package by throwing.
bool publish(const Package& package, const Signatures& signatures = {}, const std::function<void()>& check = {});

// All that the stores have for these bytes, verified or not.
Signatures signatures_of(const Package& package);

// Marks a version as removed in the writable store, and deletes its file. `reference` must be exact, or a digest.
Stored remove_from_store(const Reference& reference);

// The package names in all stores, sorted.
std::vector<std::string> stored_names();

// Lowest first, including removed versions. A version appears once for each store that has it, in search order.
std::vector<Stored> stored_versions(const std::string& name);

// Throws if the file is missing, or its digest, name or version differs from the record.
Package open_stored(const Stored& stored);

struct Found {
  Stored stored;
  Package package;
  std::optional<PublicKey> signer;  // As `check_signers` gives it.
};

// Only what never runs a package's code may ignore who signed it.
enum class Signers : uint8_t { kChecked, kIgnored };

// The highest version in any store that `reference` allows. registry/resolve.h adds lock files and registered packages.
Found find_in_stores(const Reference& reference, Signers signers = Signers::kChecked);

}  // namespace crosswarp
