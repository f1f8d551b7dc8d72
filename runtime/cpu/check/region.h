// One object that a checked kernel may touch (a tensor, scratch, a variable or an allocation), with its bounds, its
// shadow memory, and the words that reports use for it. The bounds checks of a plain launch make one too, only to word
// an error.
#pragma once

#include <span>
#include <string>

#include "runtime/cpu/check/elements.h"
#include "runtime/cpu/check/shadow.h"
#include "runtime/cpu/engine/machine.h"

namespace crosswarp::cpu::check {

struct Region {
  // kForeign is a page of the process that a kernel reached through a table of pointers. kInternal is the CPU device's
  // own memory, such as a grid's barrier, and is not checked for races.
  enum class Kind : uint8_t { kTensor, kScratch, kShared, kGlobal, kConstant, kHeap, kForeign, kInternal };

  Region(const Buffer& buffer, uint64_t tag);
  Region(Kind kind, std::string name, const void* address, uint64_t bytes);

  // Whether all these bytes are in the region. It is the fast test, and always false for a view with gaps.
  bool holds(uint64_t address, uint64_t bytes) const {
    return address - begin < dense_bytes && bytes <= dense_bytes - (address - begin);
  }

  bool must_be_filled() const { return buffer.use == Buffer::Use::kToFill; }
  // Whether it begins with whatever was there before.
  bool is_fresh() const { return kind == Kind::kShared || buffer.use == Buffer::Use::kFreshScratch; }
  // From its lowest byte to its highest, with any gaps.
  uint64_t span_bytes() const;
  // The memory at an offset that leaves out the gaps, as far as the next gap.
  std::span<std::byte> run_at(uint64_t offset) const;
  // Whether the element with this number is in the block's tile of the `partition`.
  bool is_in_tile(int64_t number, const Index3& block) const;

  // ---- For reports. An offset counts bytes, with the gaps left out. ----

  // "x[3, 4]", "byte 12 of the shared variable tile"
  std::string name_at(uint64_t offset) const;
  // The same, for an address at which there may be nothing.
  std::string name_near(uint64_t address) const;
  // "x has shape [4, 5]"
  std::string describe_extent() const;
  // "z[4:8, 0:8]"
  std::string describe_tile(const Index3& block) const;
  std::string argument() const { return kind == Kind::kTensor ? name : ""; }

  Kind kind;
  std::string name;
  Buffer buffer;
  Elements elements;
  uint64_t tag;
  uint64_t begin;        // The lowest address, with the tag.
  uint64_t dense_bytes;  // Its size, or 0 if it has gaps.
  bool writable;
  bool tracked;              // For races.
  bool is_reserved = false;  // It has only addresses: see kMaxSampledBytes.
  bool is_watched = false;   // No access to it takes the fast path: see BlockChecker::admit.
  bool is_abused = false;    // A write to it was refused.
  Time since = 1;            // Older accesses in the shadow are ignored: they were to an earlier block's shared memory.
  Shadow shadow;
  std::vector<bool> is_journaled;  // For each piece: see Journal.
};

}  // namespace crosswarp::cpu::check
