// Whose signature a package's name demands. Each home may keep a list of keys for a name, in trust/NAME. Nothing is
// cached, so a key that is withdrawn stops the very next load. Any thread or process may call these.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "registry/package.h"
#include "registry/signature.h"

namespace crosswarp {

struct Trust {
  std::vector<PublicKey> keys;  // With none, no version is accepted.
  std::filesystem::path file;
};

// From the first home that has a list for the name, so that a later one cannot add a key.
std::optional<Trust> trust_in(const std::string& name);
// In all homes, sorted.
std::vector<std::string> trusted_names();

// Edits the list of CROSSWARP_HOME, which starts as the one that is in force.
void change_trust(const std::string& name, const std::function<void(std::vector<PublicKey>&)>& change);
// Deletes that list. False if there was none.
bool forget_trust(const std::string& name);

// A key that a lock file demands.
struct PinnedSigner {
  PublicKey key;
  std::string pinned_by;
};

// Throws kPackage unless the package has a good signature from a key that is trusted for its name, if it has such a
// list, and one from `pinned`. It gives the pinned key, or else the trusted one.
std::optional<PublicKey> check_signers(const Package& package, const Signatures& signatures,
                                       const std::optional<PinnedSigner>& pinned = {});

}  // namespace crosswarp
