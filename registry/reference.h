// References, by which programs ask for a package: "name", "name@^1.2", "name@=1.2.3" or "name@sha256:...". They are
// plain values, and nothing here looks at a store. docs/registry.md gives the matching rules.
#pragma once

#include <string>
#include <string_view>

#include "registry/trust.h"
#include "registry/version.h"

namespace crosswarp {

struct Reference {
  enum class Kind : uint8_t { kLatest, kCaret, kExact, kDigest };

  std::string text;
  std::string name;  // Safe as a file's name, and never like an option.
  Kind kind = Kind::kLatest;
  Version version;   // The exact version, or a caret's lowest. With a digest, the pinned version, or empty.
  size_t fixed = 0;  // How many leading numbers a caret's matches must share with `version`.
  std::string digest;
  std::optional<PinnedSigner> signer;

  // Whether a package of this name, version and digest satisfies it.
  bool allows(const Version& candidate, std::string_view candidate_digest) const;
};

// Throws kNotFound, with advice, for text that is not a reference.
Reference parse_reference(std::string_view text);

// Tells a path from a reference: a path has a '/', ends in ".cwk", or has a '.' with no '@' before it.
bool is_path(std::string_view text);

// "sha256:" and 64 lower-case hexadecimal digits.
bool is_digest(std::string_view text);

}  // namespace crosswarp
