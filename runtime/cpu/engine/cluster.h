// Runs one cluster at a time, all on the calling OS thread: each of its blocks in turn, for as long as that can go on.
// A launch without clusters has one block in each. docs/design/cpu-scheduler.md explains the design.
#pragma once

#include <deque>

#include "runtime/cpu/engine/scheduler.h"

namespace crosswarp::cpu {

// One for each OS thread that runs blocks, reused across launches.
class Cluster {
 public:
  // Throws kMemory if the blocks' stacks or shared memory cannot be mapped.
  void prepare(Launch& launch);
  // Returns when the cluster has ended or failed. A failure, a deadlock too, is recorded in the Launch.
  void run(uint64_t index);

  // ---- Called by its schedulers ----

  // Lets other clusters run, when this one only polls.
  void give_way();
  // barrier.cluster counts threads. One that exits has arrived for good.
  void arrive(Lane& lane);
  void exit(const Lane& lane);
  bool has_passed(const Lane& lane) const { return lane.cluster_arrivals <= phases_; }

  // In a signal handler: see Scheduler::fail_from_fault.
  bool fail_from_fault(ucontext_t& interrupted, std::optional<uintptr_t> address);

 private:
  void count_arrival();

  Launch* launch_ = nullptr;
  uint64_t index_ = 0;
  SharedWindows shared_;
  std::deque<Scheduler> schedulers_;  // It may have more than the launch needs.
  std::vector<Scheduler*> blocks_;    // By rank.
  uint32_t idle_rounds_ = 0;

  uint32_t alive_ = 0;
  uint32_t awaited_ = 0;  // Of the live threads, those that have not arrived in this phase.
  uint32_t phases_ = 0;   // That are complete.
};

}  // namespace crosswarp::cpu
