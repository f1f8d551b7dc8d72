#include "runtime/cpu/check/order.h"

#include <algorithm>
#include <utility>

#include "abi/base/error.h"

namespace crosswarp::cpu::check {
namespace {

constexpr unsigned kWarpLevel = std::countr_zero(kWarpSize);

// Stores a release at `address`. Empty clocks are not stored, so atomics without fences cost no memory.
void store_release(Releases& releases, uint64_t address, const VectorClock& clock, bool updates) {
  if (clock.empty()) {
    if (!updates && !releases.empty()) releases.erase(address);
  } else if (updates) {
    releases[address].add(clock);
  } else {
    releases[address] = clock;
  }
}

}  // namespace

uint64_t GridOrder::block_at(Time time) const { return std::ranges::upper_bound(starts, time) - starts.begin() - 1; }

void BlockOrder::Clocks::add(const Clocks& other) {
  known.add(other.known);
  // The two snapshots are usually the same trie. Keep them shared, which halves the work.
  const bool alike = block_fence.is(device_fence) && other.block_fence.is(other.device_fence);
  device_fence.add(other.device_fence);
  if (alike) {
    block_fence = device_fence;
  } else {
    block_fence.add(other.block_fence);
  }
}

void BlockOrder::begin(Time start, Time end) {
  block_ = grid_.starts.size();
  grid_.starts.push_back(start);
  start_ = now_ = floor_ = start;
  end_ = end;
  tick();
  if (std::exchange(has_clocks_, false)) {
    std::ranges::fill(threads_, Clocks{});
    releases_ = {};
  }
  for (PendingBarrier& pending : barriers_) {
    if (pending.warps != 0) pending = {};
  }
}

Time BlockOrder::tick() {
  if (now_ + 1 >= end_) fail(crosswarp::Code::kLimit, "its threads synchronise too often to be checked");
  return ++now_;
}

// Whether the clock covers the access. Its threads are numbered across the grid: the block, then the agent.
bool BlockOrder::is_known(Epoch epoch, uint32_t thread) const {
  constexpr size_t kLookups = 4096;
  const VectorClock& known = threads_[thread].known;
  if (known.empty()) return false;
  const uint64_t block = is_own(epoch) ? block_ : grid_.block_at(epoch.time());
  const uint64_t agent = (block << kAgentBits) + epoch.agent();
  if (lookups_.empty()) lookups_.resize(kLookups);
  Lookup& last = lookups_[(epoch.agent() + (thread / kWarpSize * 512)) % kLookups];
  if (last.agent != agent || !last.clock.is(known)) last = {known, agent, known.time_of(agent)};
  return epoch.time() < last.time;
}

uint32_t BlockOrder::lanes_in(uint32_t warp) const {
  return kAllLanes >> (kWarpSize - std::min<size_t>(kWarpSize, threads_.size() - (warp * kWarpSize)));
}

VectorClock BlockOrder::of_threads(uint32_t first, unsigned level, Time time) const {
  return {(block_ << kAgentBits) + first, level, time};
}

// Joins these lanes' clocks into `into`.
void BlockOrder::collect(Clocks& into, uint32_t warp, uint32_t lanes) const {
  if (!has_clocks_) return;
  const Clocks* last = nullptr;
  for_each_bit(lanes, [&](uint32_t lane) {
    const Clocks& own = threads_[(warp * kWarpSize) + lane];
    const bool is_alike = last != nullptr && last->known.is(own.known) && last->block_fence.is(own.block_fence) &&
                          last->device_fence.is(own.device_fence);
    if (!is_alike) into.add(own);
    last = &own;
  });
}

// Gives these lanes those clocks, which must include their own.
void BlockOrder::share(const Clocks& clocks, uint32_t warp, uint32_t lanes) {
  if (clocks.known.empty() && clocks.block_fence.empty()) return;
  has_clocks_ = true;
  for_each_bit(lanes, [&](uint32_t lane) { threads_[(warp * kWarpSize) + lane] = clocks; });
}

void BlockOrder::meet(uint32_t warp, uint32_t lanes) {
  lanes &= lanes_in(warp);
  tick();
  Clocks all;
  collect(all, warp, lanes);
  if (lanes == lanes_in(warp)) {
    warp_floors_[warp] = now_;
  } else {
    // A node for each aligned run of lanes.
    for (uint64_t rest = lanes; rest != 0;) {
      const unsigned first = std::countr_zero(rest);
      const unsigned run = std::bit_floor(static_cast<unsigned>(std::countr_one(rest >> first)));
      const unsigned level = std::countr_zero(first | run);
      all.known.add(of_threads((warp * kWarpSize) + first, level, now_));
      rest &= UINT64_MAX << (first + (1U << level));
    }
  }
  share(all, warp, lanes);
}

void BlockOrder::arrive(uint32_t barrier, uint32_t warp) {
  PendingBarrier& pending = barriers_[barrier];
  collect(pending.clocks, warp, lanes_in(warp));
  pending.warps |= 1U << warp;
  pending.arrivals[warp] = tick();
}

void BlockOrder::pass(uint32_t barrier, uint32_t waiting_warps, bool whole) {
  PendingBarrier& pending = barriers_[barrier];
  Clocks all = std::exchange(pending.clocks, {});
  const uint32_t arrived = std::exchange(pending.warps, 0);
  if (whole) {
    floor_ = tick();
  } else {
    for_each_bit(arrived, [&](uint32_t warp) {
      all.known.add(of_threads(warp * kWarpSize, kWarpLevel, pending.arrivals[warp]));
    });
  }
  for_each_bit(waiting_warps, [&](uint32_t warp) { share(all, warp, lanes_in(warp)); });
}

// The floors mean nothing to another block, so the snapshot spells them out as clock entries.
VectorClock BlockOrder::own_past(uint32_t thread) {
  VectorClock before = of_threads(thread, 0, tick());
  const uint32_t warp = thread / kWarpSize;
  if (warp_floors_[warp] > floor_) before.add(of_threads(warp * kWarpSize, kWarpLevel, warp_floors_[warp]));
  if (floor_ > start_) before.add(of_threads(0, kThreadBits, floor_));
  return before;
}

void BlockOrder::publish(uint32_t thread, Gathering& gathering) {
  const VectorClock& known = threads_[thread].known;
  if (!known.is(std::exchange(gathering.last_known, known))) gathering.all.add(known);
  gathering.all.add(own_past(thread));
}

// Many threads that know the same learn the same, and then share one clock.
void BlockOrder::learn(uint32_t thread, const VectorClock& clock) {
  VectorClock& known = threads_[thread].known;
  auto& [first, second, result] = last_join_;
  if (!known.is(first) || !clock.is(second)) {
    result = first = known;
    result.add(second = clock);
  }
  known = result;
  has_clocks_ = true;
}

void BlockOrder::fence(uint32_t thread, Scope scope) {
  VectorClock before = own_past(thread);
  Clocks& own = threads_[thread];
  before.add(own.known);
  own.block_fence = before;
  if (scope == Scope::kDevice) own.device_fence = before;
  has_clocks_ = true;
}

void BlockOrder::release(uint32_t thread, uint64_t address, Scope scope, bool updates) {
  const Clocks& own = threads_[thread];
  const bool to_device = scope == Scope::kDevice;
  if (to_device) store_release(grid_.releases, address, own.device_fence, updates);
  // What went to the whole grid need not be kept for this block too, since `acquire` looks in both.
  store_release(releases_, address, to_device && own.block_fence.is(own.device_fence) ? VectorClock() : own.block_fence,
                updates);
}

void BlockOrder::acquire(uint32_t thread, uint64_t address) {
  for (const Releases* releases : {&releases_, &grid_.releases}) {
    const auto found = releases->find(address);
    if (found != releases->end()) learn(thread, found->second);
  }
}

}  // namespace crosswarp::cpu::check
