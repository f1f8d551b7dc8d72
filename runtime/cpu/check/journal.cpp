#include "runtime/cpu/check/journal.h"

#include <algorithm>

namespace crosswarp::cpu::check {

void Journal::save(Region& region, uint64_t piece) {
  const uint64_t size = region.elements.count() * region.buffer.item_size;
  region.is_journaled.resize((size / kPiece) + 1);
  region.is_journaled[piece] = true;
  if (region.kind == Region::Kind::kHeap || region.kind == Region::Kind::kForeign) is_whole = false;
  const uint64_t end = std::min(size, (piece + 1) * kPiece);
  for (uint64_t offset = piece * kPiece; is_whole && offset < end;) {
    std::span<std::byte> memory = region.run_at(offset);
    memory = memory.first(std::min(memory.size(), end - offset));
    runs_.push_back({&region, offset, memory});
    kept_.insert(kept_.end(), memory.begin(), memory.end());
    offset += memory.size();
  }
}

void Journal::swap() {
  auto kept = kept_.begin();
  for (const Run& run : runs_) kept = std::swap_ranges(run.memory.begin(), run.memory.end(), kept);
}

std::optional<Journal::Difference> Journal::compare() const {
  const std::byte* kept = kept_.data();
  for (const auto& [region, offset, memory] : runs_) {
    const auto differing = std::mismatch(memory.begin(), memory.end(), kept).first;
    if (region->kind == Region::Kind::kTensor && differing != memory.end())
      return Difference{region, offset + (differing - memory.begin())};
    kept += memory.size();
  }
  return std::nullopt;
}

}  // namespace crosswarp::cpu::check
