// The first 64 bytes of a .cwk file. The manifest follows, then the images. Integers are little-endian.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "registry/digest.h"

namespace crosswarp {

// As in PNG, the line ends show up a transfer that took the file for text.
inline constexpr std::array<char, 8> kPackageMagic{'\x89', 'C', 'W', 'K', '\r', '\n', '\x1a', '\n'};
inline constexpr uint32_t kFormatVersion = 1;

struct PackageHeader {
  std::array<char, 8> magic = kPackageMagic;
  uint32_t format_version = kFormatVersion;
  uint32_t reserved = 0;
  uint64_t file_size = 0;
  uint64_t manifest_size = 0;
  // Of the fields above and the manifest, which holds each image's digest: so, of the whole package.
  Digest digest;
};

static_assert(sizeof(PackageHeader) == 64 && std::endian::native == std::endian::little);

inline std::string_view bytes_of(const PackageHeader& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

inline Digest digest_of(const PackageHeader& header, std::string_view manifest) {
  return sha256({bytes_of(header).substr(0, sizeof header - sizeof header.digest), manifest});
}

}  // namespace crosswarp
