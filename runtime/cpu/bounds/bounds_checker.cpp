#include "runtime/cpu/bounds/bounds_checker.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "runtime/cpu/instructions/collectives/fragments.h"

namespace crosswarp::cpu::bounds {
namespace {

static_assert(std::tuple_size_v<decltype(Ranges::keyed)> <= 64);

// A GPU has few atomics narrower than a word, so compilers update the aligned word around a narrow element, and
// leave its other bytes as they are. Those may lie outside the object. `outside` has a bit for each that does.
bool is_narrow_atomic(const Access& access, uint64_t outside) {
  if (access.address % access.bytes != 0) return false;
  if (static_cast<uint64_t>(std::popcount(outside)) == access.bytes) return false;
  uint64_t changed = access.changed;
  if (access.site.word == Site::Word::kPartAdded) {
    uint64_t old = 0;
    std::memcpy(&old, reinterpret_cast<const void*>(access.address), access.bytes);
    changed = old ^ (old + changed);
  }
  for (; outside != 0; outside &= outside - 1) {
    if ((changed >> (8 * std::countr_zero(outside)) & 0xFF) != 0) return false;
  }
  return true;
}

// Origins are tracked only through memory that this worker alone can write.
bool keeps_origins(const Thread& thread, uint64_t address) {
  return stack_of(thread).holds(address) || address - reinterpret_cast<uint64_t>(thread.block->shared) < kSharedWindow;
}

}  // namespace

void BoundsChecker::begin_launch(const Objects& objects) {
  objects_ = &objects;
  std::fill_n(buffers.begin(), std::exchange(buffers_in_use_, 0), Range{});
  forget_keyed_ranges();
  if (!stored_.empty()) stored_.clear();
  if (!tickets_.empty()) tickets_.clear();
  ticketed_.clear();
}

void BoundsChecker::forget_keyed_ranges() {
  for (; keyed_in_use_ != 0; keyed_in_use_ &= keyed_in_use_ - 1) keyed[std::countr_zero(keyed_in_use_)] = {};
}

Extent BoundsChecker::check(const Access& access) const { return check(access, objects_->find(access)); }

Extent BoundsChecker::check(const Access& access, const Object& object) const {
  const Extent extent = object.around(access.address);
  if (access.site.writes() && !object.writable) objects_->refuse(access, object, access.address);
  if (extent.holds(access.address, access.bytes)) return extent;
  // Where a view's axes overlap, one run of elements may carry on into another.
  uint64_t outside = 0;
  for (uint64_t i = 0; i < access.bytes; ++i) {
    if (object.around(access.address + i).holds(access.address + i)) continue;
    if (access.site.word == Site::Word::kWhole) objects_->refuse(access, object, access.address + i);
    outside |= uint64_t{1} << i;
  }
  if (outside != 0 && !is_narrow_atomic(access, outside))
    objects_->refuse(access, object, access.address + std::countr_zero(outside));
  return {};
}

void BoundsChecker::check_and_cache(const Access& access) {
  if (access.bytes == 0) return;
  const Object object = objects_->find(access);
  const Extent extent = check(access, object);
  // A range of one element in a view with gaps would never be hit again.
  if (extent.bytes <= access.bytes && object.buffer != nullptr && !object.elements->is_dense()) return;

  const uint64_t key = access.origin ^ key_salt(access.site.space);
  Range* range = nullptr;
  if (access.site.is_keyed) {
    const uint64_t slot = key * kKeyFactor >> (64 - kKeyBits);
    keyed_in_use_ |= uint64_t{1} << slot;
    range = &keyed[slot];
  } else if (object.buffer != nullptr) {
    buffers_in_use_ = std::max(buffers_in_use_, buffer_number(access.origin) + 1);
    range = &buffers[buffer_number(access.origin)];
  } else {
    return;
  }
  range->key = key;
  range->begin = extent.begin;
  for (size_t i = 0; i < range->reads.size(); ++i) {
    // The number of offsets at which 2^i bytes fit, which is 0 if the extent is smaller than that.
    range->reads[i] = extent.bytes - std::min(extent.bytes, (uint64_t{1} << i) - 1);
    range->writes[i] = object.writable ? range->reads[i] : 0;
  }
}

void BoundsChecker::admit(Thread* thread, uint64_t site, uint64_t address, uint64_t origin, uint64_t bytes,
                          uint64_t changed) {
  catching(thread, [&] {
    checker_of(*thread).check_and_cache({*thread, std::bit_cast<Site>(site), address, origin, bytes, changed});
  });
}

void BoundsChecker::admit_matrix(Thread* thread, uint64_t site, uint64_t address, uint64_t origin, uint64_t transfer,
                                 uint32_t stride) {
  catching(thread, [&] {
    Extent known;
    const auto admit_piece = [&](size_t /*in_fragment*/, size_t in_matrix, size_t bytes) {
      if (!known.holds(address + in_matrix, bytes))
        known = checker_of(*thread).check({*thread, std::bit_cast<Site>(site), address + in_matrix, origin, bytes});
    };
    for_each_piece(std::bit_cast<Transfer>(transfer), thread->linear() % kWarpSize, stride, admit_piece);
  });
}

void BoundsChecker::remember(Thread* thread, uint64_t address, uint64_t value, uint64_t origin) {
  if (!keeps_origins(*thread, address)) return;
  auto& stored = checker_of(*thread).stored_;
  if (origin != 0) {
    catching(thread, [&] { stored[address] = {value, origin}; });
  } else if (const auto found = stored.find(address); found != stored.end()) {
    found->second.origin = 0;
  }
}

uint64_t BoundsChecker::recall(const Thread* thread, uint64_t address, uint64_t value) {
  if (!keeps_origins(*thread, address)) return 0;
  const auto& stored = checker_of(*thread).stored_;
  const auto found = stored.find(address);
  return found != stored.end() && found->second.value == value ? found->second.origin : 0;
}

uint64_t BoundsChecker::ticket_for(Thread* thread, uint64_t origin) {
  if (origin == 0) return 0;
  BoundsChecker& self = checker_of(*thread);
  return catching(thread, [&] {
    const auto [place, is_new] = self.tickets_.try_emplace(origin, self.ticketed_.size() + 1);
    if (is_new) self.ticketed_.push_back(origin);
    return place->second;
  });
}

uint64_t BoundsChecker::origin_with_ticket(const Thread* thread, uint64_t ticket) {
  return ticket == 0 ? 0 : checker_of(*thread).ticketed_[ticket - 1];
}

}  // namespace crosswarp::cpu::bounds
