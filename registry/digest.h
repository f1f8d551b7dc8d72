// SHA-256, which identifies packages, images and cache entries. All functions are pure.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "abi/contract/model.h"

namespace crosswarp {

// The hash of the pieces' concatenation.
Digest sha256(std::initializer_list<std::string_view> pieces);

std::string hex(const Digest& digest);

// 24 hex digits of that hash, for the name of a cache's folder or of a symbol.
inline std::string short_hash(std::initializer_list<std::string_view> pieces) {
  return hex(sha256(pieces)).substr(0, 24);
}

inline constexpr std::string_view kDigestPrefix = "sha256:";

// "sha256:" and 64 hex digits, as references and OCI write a digest.
std::string file_digest(std::string_view bytes);

}  // namespace crosswarp
