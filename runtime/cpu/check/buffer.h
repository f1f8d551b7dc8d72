// A tensor or scratch buffer of a launch, as its contract describes it, and the pointer tags that tie an access to one.
// Buffer is plain data, since it crosses from libcrosswarp.so to libcrosswarp_llvm.so.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "abi/base/limits.h"

namespace crosswarp::cpu::check {

struct Buffer {
  // kToFill is an `out` tensor that is not `zeroed`: each element must be written, and not read before that.
  // In a checked launch, kFreshScratch is scratch that is not `zeroed`.
  enum class Use : uint8_t { kReadOnly, kToFill, kReadWrite, kScratch, kFreshScratch, kAbsent };

  const char* name;
  Use use;
  uint64_t address;
  int64_t item_size;
  size_t rank;
  std::array<int64_t, kMaxRank> shape;
  std::array<int64_t, kMaxRank> strides;  // In elements.
  // The `partition`: each block may write only its own tile. The first tile axis covers all leading axes, flattened.
  size_t tiled_axes;
  std::array<int64_t, 3> tile;
};

// Untyped memory with no name, such as scratch.
inline Buffer plain_bytes(uint64_t address, uint64_t bytes) {
  return {nullptr, Buffer::Use::kScratch, address, 1, 1, {static_cast<int64_t>(bytes)}, {1}};
}

// Checked code is given each buffer's address with the buffer's number in its top 12 bits. Pointer arithmetic keeps
// them, so an access is checked against the buffer that its pointer came from, whatever else lies at that address.
inline constexpr unsigned kTagShift = 52;

// The tag is (buffer + 1.5) << kTagShift. The extra half keeps an offset of either sign from carrying into the number.
constexpr uint64_t tag_of(size_t buffer) { return ((2 * uint64_t{buffer}) + 3) << (kTagShift - 1); }

// For an untagged address this is SIZE_MAX, which is no buffer's number.
constexpr size_t buffer_of(uint64_t address) { return (address >> kTagShift) - 1; }

constexpr uint64_t without_tag(uint64_t address) {
  return address >> kTagShift == 0 ? address : address - tag_of(buffer_of(address));
}

// When a huge call is sampled, a buffer that spans more than this is only a range of addresses.
inline constexpr uint64_t kMaxSampledBytes = 256 << 10;

// The byte that fills uninitialised memory, so that every run is the same. A float made of it is a NaN.
inline constexpr int kPoison = 0xFF;

}  // namespace crosswarp::cpu::check
