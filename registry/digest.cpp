#include "registry/digest.h"

#include <boost/hash2/sha2.hpp>

#include "abi/format.h"

namespace crosswarp {

Digest sha256(std::initializer_list<std::string_view> pieces) {
  boost::hash2::sha2_256 hash;
  for (const std::string_view piece : pieces) hash.update(piece.data(), piece.size());
  const auto result = hash.result();
  return {flatbuffers::span<const uint8_t, 32>(result.data(), result.size())};
}

std::string hex(const Digest& digest) {
  return joined(*digest.sha256(), "", [](uint8_t byte) { return formatted("{:02x}", byte); });
}

}  // namespace crosswarp
