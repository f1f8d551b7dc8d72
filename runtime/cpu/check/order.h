// The happens-before relation of a checked launch, built from barriers, warp operations, fences and atomics.
//
// Each block has one scalar clock, which ticks whenever its threads synchronise. A block-wide barrier raises the
// block's floor: every access made before that time happens before all that follows. A __syncwarp of all lanes does the
// same for its warp. Vector clocks are needed only for the rest (partial masks, named barriers, fences, clusters and
// asynchronous work), which most kernels never use.
//
// Only one thread of a checked launch runs at a time, so nothing is locked.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "runtime/cpu/check/vector_clock.h"
#include "runtime/cpu/engine/waiting.h"

namespace crosswarp::cpu::check {

// The clock that was last released at each address, which an atomic read of that address acquires.
using Releases = std::unordered_map<uint64_t, VectorClock>;

// What the blocks of a launch share.
struct GridOrder {
  // The block whose interval holds `time`. Intervals are disjoint, so an Epoch need not store its block.
  uint64_t block_at(Time time) const;

  std::vector<Time> starts;  // Of each block so far.
  Releases releases;
};

// What the threads that arrive at an mbarrier, or at a cluster's barrier, leave there.
struct Gathering {
  VectorClock all;
  VectorClock last_known;  // Of the last to arrive, which the next usually shares.
};

class BlockOrder {
 public:
  BlockOrder(GridOrder& grid, uint32_t threads) : grid_(grid), threads_(threads) {}

  // Starts the grid's next block, whose clock may run in [start, end). Running out of time throws kLimit.
  void begin(Time start, Time end);

  Time now() const { return now_; }
  Time tick();
  // Whether the access was made by this block.
  bool is_own(Epoch epoch) const { return epoch.time() - start_ <= now_ - start_; }

  // Whether the access happened before what `thread` does now.
  bool precedes(Epoch epoch, uint32_t thread) const {
    if (is_own(epoch) && !is_queue(epoch.agent())) {
      if (epoch.time() < floor_ || epoch.agent() == thread) return true;
      if ((epoch.agent() ^ thread) < kWarpSize && epoch.time() < warp_floors_[thread / kWarpSize]) return true;
    }
    return has_clocks_ && is_known(epoch, thread);
  }

  // A warp operation has synchronised these lanes with each other.
  void meet(uint32_t warp, uint32_t lanes);
  // A warp has arrived at a barrier, whether or not it waits there.
  void arrive(uint32_t barrier, uint32_t warp);
  // The barrier has completed: the waiting warps come after all that arrived. If it is `whole`,
  // every live thread waited.
  void pass(uint32_t barrier, uint32_t waiting_warps, bool whole);

  // Takes a snapshot of all that happens before the thread, for its later atomic writes to release.
  void fence(uint32_t thread, Scope scope);
  // An atomic write publishes the snapshot of the thread's last fence. A read-modify-write (`updates`) joins it with
  // what is there already, continuing a release sequence; a plain atomic store replaces that.
  void release(uint32_t thread, uint64_t address, Scope scope, bool updates);
  // An atomic read joins what was released at its address into the thread's clock.
  void acquire(uint32_t thread, uint64_t address);

  // Adds all that happens before the thread.
  void publish(uint32_t thread, Gathering& gathering);
  // All that `clock` covers happens before the thread from now on.
  void learn(uint32_t thread, const VectorClock& clock);
  // Covers what one of the block's agents did before `time`.
  VectorClock of_agent(uint32_t agent, Time time) const { return of_threads(agent, 0, time); }

 private:
  struct Clocks {
    void add(const Clocks& other);

    VectorClock known;  // What happens before this thread, beyond the floors.
    // The snapshots of its last fence of any scope, and of its last fence of device scope.
    VectorClock block_fence;
    VectorClock device_fence;
  };

  // The warps that have arrived at an incomplete barrier, with the join of their clocks and the time of each arrival.
  struct PendingBarrier {
    Clocks clocks;
    uint32_t warps = 0;
    std::array<Time, kWarpSize> arrivals{};
  };

  // An answer of VectorClock::time_of. The lanes of a warp share a clock, and ask it of the same agents again and
  // again.
  struct Lookup {
    VectorClock clock;
    uint64_t agent = 0;
    Time time = 0;
  };

  VectorClock own_past(uint32_t thread);
  bool is_known(Epoch epoch, uint32_t thread) const;
  uint32_t lanes_in(uint32_t warp) const;
  VectorClock of_threads(uint32_t first, unsigned level, Time time) const;
  void collect(Clocks& into, uint32_t warp, uint32_t lanes) const;
  void share(const Clocks& clocks, uint32_t warp, uint32_t lanes);

  GridOrder& grid_;
  uint64_t block_ = 0;
  Time start_ = 0;
  Time end_ = 0;
  Time now_ = 0;
  Time floor_ = 0;
  std::array<Time, kWarpSize> warp_floors_{};
  bool has_clocks_ = false;  // Else all of `threads_` are empty.
  std::vector<Clocks> threads_;
  mutable std::vector<Lookup> lookups_;
  std::array<PendingBarrier, kBarriers> barriers_;
  Releases releases_;                     // To this block alone.
  std::array<VectorClock, 3> last_join_;  // Of `learn`: its two operands and their result.
};

}  // namespace crosswarp::cpu::check
