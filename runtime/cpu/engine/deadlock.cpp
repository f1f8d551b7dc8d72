// Explains a deadlock within a block. The scheduler calls this on the block's own OS thread, once no fiber can run.
#include "abi/base/format.h"
#include "runtime/cpu/engine/scheduler.h"

namespace crosswarp::cpu {
namespace {

bool is_meeting(const Lane& lane) { return (lane.warp->meeting & lane.bit) != 0; }

bool is_clustering(const Lane& lane) { return (lane.warp->clustering & lane.bit) != 0; }

template <class Test>
const Lane* find_lane(std::span<const Warp> warps, Test test) {
  for (const Warp& warp : warps) {
    for (uint32_t i = 0; i < kWarpSize; ++i) {
      if ((warp.alive >> i & 1) != 0 && test(warp.lanes[i])) return &warp.lanes[i];
    }
  }
  return nullptr;
}

std::string place_of(const Lane& lane) {
  if (is_meeting(lane)) return formatted("in a warp operation with mask {:#010x}", lane.operation.mask);
  if (is_clustering(lane)) return "at its cluster's barrier";
  return lane.arrival.barrier < kBarriers ? formatted("at barrier {}", lane.arrival.barrier) : "for its warpgroup";
}

// "thread (3, 0, 0) waits at barrier 0 at line 40 of the PTX"
std::string blame(const Launch& launch, const Lane& other) {
  return formatted("thread {} waits {} at {}", to_string(other.tid), place_of(other), launch.place(other.line));
}

// Names a lane of the mask that has not joined `lane`'s warp operation.
std::string why_operation_waits(const Launch& launch, const Lane& lane) {
  const Lane& other = *find_lane({lane.warp, 1}, [&](const Lane& other) {
    return (lane.operation.mask & other.bit) != 0 && !(is_meeting(other) && agree(lane, other));
  });
  if (is_meeting(other) && other.operation.mask == lane.operation.mask) {
    return formatted("thread {} waits in one of another kind at {}", to_string(other.tid), launch.place(other.line));
  }
  return blame(launch, other);
}

// Gives the count that the barrier lacks, or names a thread that waits somewhere else.
std::string why_barrier_waits(const Launch& launch, const Lane& lane, std::span<const Warp> warps,
                              const Barrier& barrier) {
  const bool gathering = lane.warp->gathering != 0;
  if (!gathering && barrier.threads != 0) {
    return formatted("only {} of its {} threads have arrived", barrier.arrived_warps * kWarpSize, barrier.threads);
  }
  return blame(launch, *find_lane(gathering ? std::span<const Warp>(lane.warp, 1) : warps, [&](const Lane& other) {
                 return is_clustering(other) || other.arrival.barrier != lane.arrival.barrier;
               }));
}

}  // namespace

void report_deadlock(Launch& launch, std::span<const Warp> warps, std::span<const Barrier> barriers) {
  // A warp that is stuck within itself is the cause, and the barriers that wait for it are the effect.
  const Lane* lane = find_lane(warps, is_meeting);
  if (lane == nullptr) lane = find_lane(warps, [](const Lane& lane) { return (lane.warp->gathering & lane.bit) != 0; });
  if (lane == nullptr) lane = find_lane(warps, [](const Lane& lane) { return !is_clustering(lane); });
  const std::string why = is_meeting(*lane) ? why_operation_waits(launch, *lane)
                                            : why_barrier_waits(launch, *lane, warps, barriers[lane->arrival.barrier]);
  launch.fail(*lane,
              formatted("is deadlocked at {}: it waits {}, but {}", launch.place(lane->line), place_of(*lane), why));
}

}  // namespace crosswarp::cpu
