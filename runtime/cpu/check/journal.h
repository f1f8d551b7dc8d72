// Keeps what global memory held before a checked launch wrote it, so that the launch can be undone and run again
// (run.cpp says why). It copies a piece of a region when that is first written. One thread at a time uses it.
#pragma once

#include <span>
#include <vector>

#include "runtime/cpu/check/region.h"

namespace crosswarp::cpu::check {

class Journal {
 public:
  // Call it before a write. `offset` leaves out the region's gaps.
  void note(Region& region, uint64_t offset, uint64_t bytes) {
    for (uint64_t piece = offset / kPiece; piece * kPiece < offset + bytes; ++piece) {
      if (region.is_journaled.empty() || !region.is_journaled[piece]) save(region, piece);
    }
  }

  // Exchanges memory with what it keeps. The first call undoes the launch, and a second does it again.
  void swap();

  // The first byte of a tensor in which memory differs from what it keeps.
  struct Difference {
    const Region* region;
    uint64_t offset;
  };
  std::optional<Difference> compare() const;

  bool is_whole = true;  // Else memory that is no part of the call was written, and that cannot be undone.

 private:
  static constexpr uint64_t kPiece = 1024;

  struct Run {
    const Region* region;
    uint64_t offset;
    std::span<std::byte> memory;
  };

  void save(Region& region, uint64_t piece);

  std::vector<Run> runs_;
  std::vector<std::byte> kept_;  // Of each run in turn.
};

}  // namespace crosswarp::cpu::check
