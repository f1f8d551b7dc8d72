// The calls by which compiled code waits for other threads of its block: warp operations, barriers, reconvergence and
// yields. They run on the calling thread's fiber and suspend it, so they need Code::threads_wait.
#pragma once

#include <bit>
#include <cstdint>

#include "runtime/cpu/engine/context.h"
#include "runtime/cpu/engine/machine.h"

namespace crosswarp::cpu {

inline constexpr uint32_t kAllLanes = ~0U;
inline constexpr uint32_t kBarriers = 16;
// Each warpgroup has one more, which no kernel can name.
inline constexpr uint32_t kAllBarriers = kBarriers + 8;

struct Barrier;
struct Lane;
struct Warp;
class Scheduler;

// One lane's part in a warp collective, such as a shuffle, vote or mma. Lanes are in the same operation if they agree
// on `combine`, `form` and `mask`, even if they call it from different lines.
struct WarpOperation {
  // Runs once, when all have come, and sets each one's `result`. `present` is the mask less the lanes that exited.
  void (*combine)(Lane* lanes, uint32_t present);
  uint64_t form;  // The instruction's variant. This, `value` and `extra` mean what `combine` takes them to.
  uint32_t mask;
  uint64_t value;
  uint64_t extra;
  uint32_t missed;      // A shuffle sets the bit of the lane that it wanted a value from, if that was absent.
  bool only_exchanges;  // It passes registers, as a shuffle or a vote does, and orders no memory.
};

// bar.sync, bar.arrive, and bar.red with .popc, .and and .or.
enum class BarrierKind : uint8_t { kSync, kArrive, kCount, kAll, kAny };

struct BarrierArrival {
  uint32_t barrier;
  uint32_t threads;  // 0 for the whole block.
  BarrierKind kind;
  bool predicate;
};

// A thread with its fiber and scheduling state. Every Thread is a Lane, so the downcast is safe.
struct alignas(64) Lane : Thread {
  Context context;
  uint64_t result;  // Of the call that it waits in.
  Scheduler* scheduler;
  Warp* warp;
  uint32_t bit;
  int32_t line;  // Where it waits.
  uint32_t polls;
  uint32_t cluster_arrivals;  // How often it has arrived at the cluster's barrier.
  BarrierArrival arrival;
  WarpOperation operation;
};

template <class Visit>
void for_each_bit(uint32_t mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(static_cast<uint32_t>(std::countr_zero(mask)));
}

// Each result below is 64 bits wide, so that its function can end in a tail call of the context switch (context.h).

uint64_t join_operation(Lane& lane);

// Waits until every live lane in the operation's mask has joined it, and returns this lane's result.
inline uint64_t meet(Thread* thread, int32_t line, const WarpOperation& operation) {
  auto& lane = static_cast<Lane&>(*thread);
  lane.line = line;
  lane.operation = operation;
  return join_operation(lane);
}

// Returns bar.red's result. `threads` is 0 for the whole block.
uint64_t wait_at_barrier(Thread* thread, int32_t line, BarrierKind kind, uint32_t barrier, uint32_t threads,
                         bool predicate);

// Waits for the other warps of the thread's warpgroup. It orders no memory.
uint64_t wait_for_warpgroup(Thread* thread, int32_t line);

// The two halves of barrier.cluster.
void arrive_in_cluster(Thread* thread, int32_t line);
void wait_for_cluster(Thread* thread, int32_t line);

// Waits until no other lane of the warp can run. The lanes at the earliest line then resume
// together. Returns their mask.
uint64_t converge(Thread* thread, int32_t line);

// Lets every other thread run until it waits too.
void yield(Thread* thread);

}  // namespace crosswarp::cpu
