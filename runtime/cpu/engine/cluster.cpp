#include "runtime/cpu/engine/cluster.h"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace crosswarp::cpu {
namespace {

// When a cluster only polls, it may be waiting for a worker that needs this core.
constexpr uint32_t kIdleRoundsPerYield = 64;

}  // namespace

void Cluster::prepare(Launch& launch) {
  const uint32_t count = launch.grid.blocks_in_cluster();
  shared_.open(count, size_t{launch.code.static_shared} + launch.grid.dynamic_shared);
  while (schedulers_.size() < count) schedulers_.emplace_back();
  blocks_.resize(count);
  for (uint32_t rank = 0; rank < count; ++rank)
    (blocks_[rank] = &schedulers_[rank])->prepare(launch, *this, shared_, rank);
  launch_ = &launch;
}

void Cluster::run(uint64_t index) {
  index_ = index;
  if (launch_->round_robin) launch_->round_robin->take(index);
  const Index3 place = unravel(index, launch_->clusters);
  alive_ = phases_ = 0;
  for (Scheduler* block : blocks_) alive_ += block->begin(place);
  awaited_ = alive_;
  for (bool has_run = true; alive_ != 0 && std::exchange(has_run, false);) {
    for (Scheduler* block : blocks_) has_run |= !launch_->failed() && block->proceed();
  }
  if (alive_ != 0 && !launch_->failed()) {
    // A block that waits only for the others is the effect. If all did, their barrier would be complete.
    (*std::ranges::find_if(blocks_, &Scheduler::waits_within_itself))->explain_deadlock();
  }
  if (launch_->round_robin) launch_->round_robin->pass(index, true);
}

void Cluster::give_way() {
  if (launch_->round_robin) {
    launch_->round_robin->pass(index_, false);
    launch_->round_robin->take(index_);
  } else if (++idle_rounds_ % kIdleRoundsPerYield == 0) {
    sched_yield();
  }
}

void Cluster::arrive(Lane& lane) {
  ++lane.cluster_arrivals;
  count_arrival();
}

void Cluster::exit(const Lane& lane) {
  if (--alive_ != 0 && has_passed(lane)) count_arrival();
}

void Cluster::count_arrival() {
  if (--awaited_ != 0) return;
  ++phases_;
  awaited_ = alive_;
  for (Scheduler* block : blocks_) block->pass_cluster_barrier();
}

bool Cluster::fail_from_fault(ucontext_t& interrupted, std::optional<uintptr_t> address) {
  return std::ranges::any_of(blocks_, [&](Scheduler* block) { return block->fail_from_fault(interrupted, address); });
}

}  // namespace crosswarp::cpu
