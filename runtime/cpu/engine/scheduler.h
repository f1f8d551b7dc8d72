// Runs one block of a Cluster, with a fiber for each CUDA thread, all on the calling OS thread.
// docs/design/cpu-scheduler.md explains the design.
//
// Scheduling is cooperative. A thread runs until it waits, and then switches straight to the lowest ready lane of its
// warp, or else of the lowest ready warp. So a block's order is deterministic, and its state needs no locks.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "abi/base/panic.h"
#include "runtime/cpu/bounds/bounds_checker.h"
#include "runtime/cpu/engine/launch.h"
#include "runtime/cpu/engine/memory.h"
#include "runtime/cpu/engine/waiting.h"

namespace crosswarp::cpu {

class Cluster;

// A warp's state, as masks of lanes. A live lane that is in no other mask is running, or waits for other
// warps at a barrier.
struct Warp {
  Lane* lanes;
  uint32_t alive;
  uint32_t ready;
  uint32_t polling;      // Yielded in a spin loop.
  uint32_t meeting;      // In a WarpOperation.
  uint32_t gathering;    // At a barrier, waiting for the rest of this warp to arrive.
  uint32_t converging;   // In converge().
  uint32_t clustering;   // At the cluster's barrier.
  uint32_t extra_turns;  // A count: how often polling lanes have been resumed while others wait to converge.
};

// Whether two lanes of a warp are in the same operation.
inline bool agree(const Lane& a, const Lane& b) {
  return a.operation.combine == b.operation.combine && a.operation.form == b.operation.form &&
         ((a.operation.mask ^ b.operation.mask) & a.warp->alive) == 0;
}

// One of a block's 16 barriers. Like a GPU's, it counts whole warps, however few of their lanes are alive.
struct Barrier {
  uint32_t threads;  // 0 for the whole block.
  uint32_t arrived_warps;
  uint32_t waiting_warps;  // A mask.
  uint32_t votes;          // For bar.red: how many threads have arrived,
  uint32_t votes_for;      // and how many of their predicates were true.
};

// Fails the launch with a message that names one waiting thread and what it waits for (deadlock.cpp). Every live thread
// must be waiting in a warp operation or at a barrier.
void report_deadlock(Launch& launch, std::span<const Warp> warps, std::span<const Barrier> barriers);

// Reused across launches.
class Scheduler {
 public:
  // Sets up stacks and lanes for the launch's blocks of this rank. Throws kMemory if they cannot be mapped.
  void prepare(Launch& launch, Cluster& cluster, const SharedWindows& shared, uint32_t rank);
  // Makes the fibers of its block in the cluster with this index, and gives their number.
  uint32_t begin(const Index3& cluster);
  // Runs them until the block ends, fails or must wait for the others of its cluster. False if none could run.
  bool proceed();
  void pass_cluster_barrier();

  // These two are for when no thread of the cluster can run.
  bool waits_within_itself() const;
  void explain_deadlock() { report_deadlock(*launch_, warps_, barriers_); }

  // ---- Called on a lane's fiber. The first three suspend it, and return its `result` when it is resumed. ----

  uint64_t join_operation(Lane& lane);
  uint64_t join_barrier(Lane& lane);
  // Switches from `lane` to the next that is ready, or back to `proceed` if none can run.
  uint64_t suspend(Lane& lane);
  void join_cluster(Lane& lane);
  void await_cluster(Lane& lane);
  void exit(Lane& lane);
  [[noreturn]] void fail(const Thread& thread, int32_t line, const char* what);
  void keep_exception() { launch_->fail(std::current_exception()); }
  [[noreturn]] void abandon();

  // ---- In a signal handler ----

  // If the fault was in a kernel's thread, makes the handler return into `proceed`, which fails the launch, and
  // returns true. `address` is empty if the processor gave none.
  bool fail_from_fault(ucontext_t& interrupted, std::optional<uintptr_t> address);

 private:
  static void start(uint64_t lane);

  template <class Tell>
  void observe(Tell tell);

  uint64_t suspend_to_any_warp(Lane& lane);
  uint64_t resume(Context& from, Warp& warp);
  uint64_t resume(Context& from, Warp& warp, Lane& lowest_ready);
  // Switches back to `proceed`.
  uint64_t leave(Context& from);
  Warp* find_ready_warp();
  bool wake_polling();

  void complete_if_met(Warp& warp, const Lane& lane);
  void arrive_if_gathered(Warp& warp);
  void release_if_complete(Barrier& barrier);

  std::string describe_fault() const;

  Launch* launch_ = nullptr;
  Cluster* cluster_ = nullptr;
  Block block_{};
  Index3 place_{};  // In its cluster.
  Stacks stacks_;
  TensorMemory tensor_memory_;
  bounds::BoundsChecker bounds_checker_;
  std::vector<Lane> lanes_;
  std::vector<Warp> warps_;
  std::array<Barrier, kAllBarriers> barriers_{};
  uint32_t lane_count_ = 0;
  uint32_t live_warps_ = 0;

  uint64_t panic_variable_ = 0;
  std::unique_ptr<PanicRecord> panic_;

  Context home_;             // The OS thread's own stack, suspended in `proceed`.
  Lane* running_ = nullptr;  // Null while no fiber runs, which tells the fault handler that a fault is not a kernel's.
  const Lane* faulted_ = nullptr;
  std::optional<uintptr_t> fault_address_;
};

}  // namespace crosswarp::cpu
