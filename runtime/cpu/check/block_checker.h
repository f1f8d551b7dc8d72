// Checks each memory access of a running block: its bounds, alignment and permissions (block_checker.cpp), then data
// races (races.cpp), and the rules of asynchronous work and clusters (asynchrony.cpp). docs/design/race-detection.md
// explains the design.
//
// An access is checked before it happens, and one that is out of bounds, misaligned or forbidden is not carried out.
// Only one thread of a checked launch runs at a time, so nothing is locked.
#pragma once

#include <algorithm>
#include <chrono>
#include <deque>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runtime/cpu/check/checker.h"
#include "runtime/cpu/check/divergence.h"
#include "runtime/cpu/engine/waiting.h"

namespace crosswarp::cpu::check {

// An access by `agent` at `site`, and the `other` access to the same cell that is not ordered before it.
struct Race {
  uint32_t agent;
  uint32_t site;
  const Region* region;
  uint64_t cell;
  Epoch other;
};

// The checker's state for one CUDA thread. Compiled code passes it to every hook.
struct ThreadState {
  // A cp.async that has not been waited for.
  struct Copy {
    Region* region;
    uint64_t offset;
    uint32_t site;
    uint64_t group;
  };

  // A racing read whose value can reach only predicated stores. When a Triton tile has fewer elements than the block
  // has threads, several threads read each element but only one stores it. So the race is reported only if this thread
  // runs a store under one of `guards`.
  struct DeferredRace {
    uint32_t guards;
    Race race;
  };

  // A variable on its stack whose address it has taken.
  struct Local {
    std::span<std::byte> memory;
    size_t first;  // Where its bytes are in `is_unwritten`.
  };

  BlockChecker* block;
  uint32_t index;
  Thread* thread;
  std::vector<Local> locals;
  std::vector<uint8_t> is_unwritten;
  std::vector<Copy> copies;  // In flight.
  uint64_t groups;           // How many cp.async groups it has committed.
  std::vector<DeferredRace> deferred;
  uint32_t deferred_guards;       // The union of their guards.
  uint32_t stored_guards;         // Those of the stores that it has run.
  std::vector<Time> bulk_groups;  // When it committed each.
  size_t product_groups;          // How many wgmma groups it has committed.
  uint64_t awaited;               // The mbarrier that it last found incomplete, until it passes one.
  // The address of its last atomic read, and the value that it found. A change in either counts as progress.
  std::pair<uint64_t, uint64_t> polled;
  uint32_t polling_site;
};

struct Access {
  ThreadState& by;  // Who issued it.
  uint32_t site;
  uint64_t address;
  uint64_t bytes;
  const std::byte* value = nullptr;  // What a plain store writes.
  uint32_t queue = 0;                // The agent that makes it, if that is not the thread.

  uint32_t agent() const { return queue != 0 ? queue : by.index; }
};

// Reused for each block of its rank, except in a cooperative grid, where each block has its own.
class BlockChecker {
 public:
  BlockChecker(Checker& checker, ClusterState& cluster, const Block& block);

  // Starts the next block, whose clock runs in [start, end). Poisons its shared memory.
  void begin(Time start, Time end);

  // ---- Called by the engine. An exception from one ends the launch. ----

  // Warp number `index` has completed a warp operation, whose mask and line are in `last`.
  void met(uint32_t index, const Warp& warp, const Lane& last);
  // All live lanes of a warp have arrived at a barrier.
  void arrived(uint32_t barrier, uint32_t warp) { order.arrive(barrier, warp); }
  // Barrier number `index` is complete, and is about to release its waiting warps.
  void passed(uint32_t index, const Barrier& barrier, std::span<const Warp> warps);
  // Every thread that is not blocked is spinning. Those are the ready ones.
  void stalled(std::span<const Warp> warps);
  void arrived_in_cluster(uint32_t thread) { order.publish(thread, cluster_.arriving); }
  void cluster_passed(std::span<const Warp> warps);
  void waited_for_cluster(uint32_t thread) { order.learn(thread, cluster_.passed); }
  void ended();

  // ---- Called by hooks.h, and by instructions through a Port ----

  // Checks an access, records it, and returns the address without its tag, or null if it must not be carried out.
  // `alignment` is a power of two. The fast path is for an access in the same region as its site's last one.
  std::byte* check(const Access& access, uint64_t alignment) {
    checker.step();
    const Checker::SiteState& site = checker.sites[access.site];
    Region& region = *site.region;
    if (!region.holds(access.address, access.bytes) || (access.address & (alignment - 1)) != 0 || region.is_watched)
        [[unlikely]] {
      return check_anywhere(access, alignment);
    }
    if (!check_within(access, region, access.address - region.begin)) return nullptr;
    if (site.is_atomic()) synchronise(access, region);
    return reinterpret_cast<std::byte*>(access.address - region.tag);
  }
  // The same for an atomic on 4 bytes, which may stand for a narrower one. `changed` has the bits that it may change.
  std::byte* check_word(const Access& access, uint32_t changed);
  // For an access whose address would be `exact` if no offset had wrapped. Gives the address to go on with.
  uint64_t check_offset(const Access& access, uint64_t exact);
  // Completes the thread's copies in groups before `group`.
  void land_copies(ThreadState& thread, uint64_t group);

  // ---- Asynchronous work (asynchrony.cpp). An mbarrier, which may be another block's, is named by its address. ----

  // The agent of this block's copies that complete on an mbarrier.
  uint32_t signaller_of(uint64_t barrier);
  void initialised(uint64_t barrier);
  void arrived_on(const ThreadState& thread, uint64_t barrier);
  void expected_on(uint64_t barrier, uint32_t bytes, int32_t line);
  // All that the queue has done so far is complete once the barrier's phase is.
  void signalled(uint32_t queue, uint64_t barrier, uint32_t bytes, int32_t line);
  void completed(uint64_t barrier);
  // An arrival has found none pending, which a wrong count of bytes may explain.
  void overran(uint64_t barrier);
  void tested(ThreadState& thread, uint32_t site, uint64_t barrier, bool has_passed);

  void commit_bulk(ThreadState& thread) { thread.bulk_groups.push_back(order.tick()); }
  void await_bulk(ThreadState& thread, uint32_t groups_left, bool only_reads);
  void commit_products(ThreadState& thread);
  void await_products(const ThreadState& thread, uint32_t groups_left);
  void fence_proxies() { proxy_fence_ = order.tick(); }

  Checker& checker;
  BlockOrder order;
  std::vector<ThreadState> threads;

 private:
  // The phases of an mbarrier.
  struct Phases {
    Gathering arriving;
    VectorClock passed;  // All that had arrived when it last completed.
    // The bytes of its current phase, and a line of each.
    uint64_t expected = 0;
    uint64_t copied = 0;
    int32_t expecting_line = 0;
    int32_t copying_line = 0;
  };

  // A write of the value that a cell held already, which was put there by `first`.
  struct Rewrite {
    Epoch first;
    Epoch again;
  };

  // ---- Bounds and permissions (block_checker.cpp) ----

  std::byte* check_anywhere(Access access, uint64_t alignment);
  std::byte* admit(const Access& access, Region& region);
  Region* find(const Access& access);
  bool check_local(const Access& access, uint64_t alignment);
  bool check_elements(const Access& access, Region& region);
  bool check_within(const Access& access, Region& region, uint64_t offset);
  bool check_write(const Access& access, Region& region, uint64_t offset);
  void synchronise(const Access& access, const Region& region);
  // Reports "WHO reads WHAT at LINE, but WHY", from the pair that `word` gives. It gives false.
  template <class Word>
  bool refuse(Finding::Kind kind, const Access& access, Region* region, Word word);
  bool is_worth_wording(Finding::Kind kind, const Access& access, Region* region);
  void report(Finding::Kind kind, const Access& access, const Region* region, std::string_view what,
              std::string_view why);
  std::string deed_of(const Access& access, std::string_view what) const;
  // For a read of `memory` that was never written, which becomes what this run wants it to be.
  template <class Name>
  void suspect(const Access& access, std::span<std::byte> memory, Name name);

  // ---- Races (races.cpp) ----

  void track_read(const Access& access, Region& region, uint64_t offset);
  void track_write(const Access& access, Region& region, uint64_t offset);
  void write_cell(const Access& access, Region& region, uint64_t cell, uint64_t within);
  [[gnu::noinline]] void check_unwritten(const Access& access, Region& region, uint64_t cell);
  bool races(const Access& access, const Region& region, Epoch other) const;
  [[gnu::noinline]] bool has_seen_write(const Access& access, Region& region, uint64_t cell) const;
  void add_reader(const Access& access, Region& region, uint64_t cell) const;
  void note_atomic(const Access& access, Region& region, uint64_t cell) const;
  [[gnu::noinline]] void judge_read(const Race& race);
  [[gnu::noinline]] void judge_write(const Race& race);
  void defer(const Race& race, uint32_t reader, uint32_t site, bool spreads);
  void check_deferred(const Access& access);
  [[gnu::noinline]] void report_race(const Race& race);

  // ---- Asynchronous work and clusters (asynchrony.cpp) ----

  // The block of the cluster in whose shared memory the address lies, or else this one.
  BlockChecker& owner_of(uint64_t address);
  Phases& phases_of(uint64_t barrier) { return owner_of(barrier).barriers_[barrier]; }
  void check_proxy(const Access& access, Region& region, uint64_t cell, Epoch write);
  void note_visit(const Access& access, Region& region);
  void check_visitors();
  std::string name_of_barrier(uint64_t barrier);
  bool check_count(uint64_t barrier, const Phases& phases);
  void report_waiter(const ThreadState& waiter);

  ClusterState& cluster_;
  const Block& block_;
  uint64_t index_ = 0;
  std::deque<Region> shared_;    // By address.
  std::deque<Region> internal_;  // The CPU device's own memory that kernels may touch.
  DivergenceChecker divergence_;
  bool has_copies_ = false;
  bool has_deferred_ = false;
  bool has_ended_ = false;
  std::array<Time, kWarpSize> exchanges_{};                          // When each warp last shuffled.
  std::unordered_map<const Epoch*, std::vector<Rewrite>> rewrites_;  // By the cell's place in the shadow.

  std::map<uint64_t, Phases> barriers_;
  std::unordered_map<uint64_t, uint32_t> signallers_;
  std::array<std::vector<Time>, kFirstSignaller - kFirstWarpgroup> product_groups_;  // When all had committed each.
  std::array<std::pair<Time, VectorClock>, kFirstSignaller - kFirstWarpgroup> last_products_;  // That each awaited.
  Time proxy_fence_ = 0;
  std::map<uint64_t, Epoch> visitors_;  // The last access to its shared memory by each agent of another block.

  bool awaits_only_mbarriers_ = true;  // Of the threads that were spinning at its last stall.
  std::chrono::steady_clock::time_point stalled_since_;
};

template <class Word>
bool BlockChecker::refuse(Finding::Kind kind, const Access& access, Region* region, Word word) {
  if (!is_worth_wording(kind, access, region)) return false;
  const auto [what, why] = word();
  report(kind, access, region, what, why);
  return false;
}

template <class Name>
void BlockChecker::suspect(const Access& access, std::span<std::byte> memory, Name name) {
  Checker::SiteState& site = checker.sites[access.site];
  std::ranges::fill(memory, static_cast<std::byte>(site.fill));
  if (!std::exchange(site.is_suspect, true)) checker.suspects.push_back({access.site, deed_of(access, name())});
}

}  // namespace crosswarp::cpu::check
