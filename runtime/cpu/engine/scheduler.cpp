#include "runtime/cpu/engine/scheduler.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "abi/base/format.h"
#include "runtime/cpu/check/block_checker.h"
#include "runtime/cpu/engine/cluster.h"

namespace crosswarp::cpu {
namespace {

// A loop that polls may be an ordinary loop that will soon end, so its lanes are resumed this many times to let them
// catch up before the converging lanes go on without them.
constexpr uint32_t kExtraTurns = 8;

// Called when no lane of the warp is ready. Releases the converging lanes that are at the earliest line. The join after
// a branch usually comes later in the PTX, so lanes that are already there keep waiting for the others.
void release_converging(Warp& warp) {
  if (warp.polling != 0 && warp.extra_turns++ < kExtraTurns) {
    warp.ready = std::exchange(warp.polling, 0);
    return;
  }
  int32_t earliest = std::numeric_limits<int32_t>::max();
  for_each_bit(warp.converging, [&](uint32_t lane) { earliest = std::min(earliest, warp.lanes[lane].line); });
  for_each_bit(warp.converging,
               [&](uint32_t lane) { warp.ready |= uint32_t{warp.lanes[lane].line == earliest} << lane; });
  for_each_bit(warp.ready, [&](uint32_t lane) { warp.lanes[lane].result = warp.ready; });
  warp.converging &= ~warp.ready;
  warp.extra_turns = 0;
}

uint64_t result_of(const Barrier& barrier, BarrierKind kind) {
  switch (kind) {
    case BarrierKind::kAll: return barrier.votes_for == barrier.votes;
    case BarrierKind::kAny: return barrier.votes_for != 0;
    default: return barrier.votes_for;
  }
}

}  // namespace

void Scheduler::prepare(Launch& launch, Cluster& cluster, const SharedWindows& shared, uint32_t rank) {
  const Grid& grid = launch.grid;
  // A panic changes the variable and fills the record, so after one both are made anew.
  if (panic_ == nullptr || panic_variable_ != reinterpret_cast<uint64_t>(panic_.get())) {
    panic_ = std::make_unique<PanicRecord>();
    panic_variable_ = reinterpret_cast<uint64_t>(panic_.get());
  }
  // Code whose threads never wait loops over them itself, on one fiber.
  lane_count_ = launch.code.threads_wait ? grid.threads_in_block() : 1;
  stacks_.reserve(lane_count_, launch.code.frame_bytes);
  warps_.resize((lane_count_ + kWarpSize - 1) / kWarpSize);
  if (lanes_.size() < lane_count_) lanes_.resize(lane_count_);

  if (launch.objects != nullptr) bounds_checker_.begin_launch(*launch.objects);

  launch_ = &launch;
  cluster_ = &cluster;
  place_ = unravel(rank, grid.cluster);
  block_ = {.rank = rank,
            .grid = grid,
            .shared = shared.of(rank),
            .cluster_shared = shared.of(0),
            .cluster_shared_bytes = uint64_t{grid.blocks_in_cluster()} * kSharedWindow,
            .grid_workspace = launch.grid_workspace(),
            .panic = &panic_variable_,
            .tensor_memory = &tensor_memory_,
            .ranges = launch.objects != nullptr ? &bounds_checker_ : nullptr};
  for (uint32_t i = 0; i < lane_count_; ++i) {
    Lane& lane = lanes_[i];
    lane.block = &block_;
    lane.tid = unravel(i, grid.threads);
    lane.stack_bottom = stacks_.bottom(i);
    lane.stack_top = stacks_.top(i);
    lane.scheduler = this;
    lane.warp = &warps_[i / kWarpSize];
    lane.bit = 1U << (i % kWarpSize);
  }
}

// Calls `tell` if the launch is checked and has not failed. An exception from it fails the launch.
template <class Tell>
void Scheduler::observe(Tell tell) {
  if (launch_->checker == nullptr || launch_->failed()) [[likely]]
    return;
  try {
    tell();
  } catch (...) {
    keep_exception();
  }
}

uint32_t Scheduler::begin(const Index3& cluster) {
  for (size_t axis = 0; axis < 3; ++axis)
    block_.ctaid[axis] = (cluster[axis] * block_.grid.cluster[axis]) + place_[axis];
  if (block_.grid.interrupts.has_come()) [[unlikely]]
    launch_->fail(formatted("it was stopped by SIGINT before block {}", to_string(block_.ctaid)));
  observe([&] { block_.checker = &launch_->checker->begin(block_); });
  for (uint32_t first = 0; first < lane_count_; first += kWarpSize) {
    const uint32_t alive = kAllLanes >> (kWarpSize - std::min(kWarpSize, lane_count_ - first));
    warps_[first / kWarpSize] = {.lanes = &lanes_[first], .alive = alive, .ready = alive};
  }
  for (Lane& lane : std::span(lanes_.data(), lane_count_)) {
    reset_context(lane.context, lane.stack_bottom, lane.stack_top, start);
    lane.result = reinterpret_cast<uint64_t>(&lane);
    lane.polls = lane.cluster_arrivals = 0;
  }
  if (launch_->code.threads_wait) barriers_ = {};
  live_warps_ = warps_.size();
  tensor_memory_.allocated = 0;
  return lane_count_;
}

bool Scheduler::proceed() {
  Warp* warp = find_ready_warp();
  if (warp == nullptr && wake_polling()) warp = find_ready_warp();
  if (warp == nullptr || launch_->failed()) return false;
  resume(home_, *warp);
  if (faulted_ != nullptr) launch_->fail(*std::exchange(faulted_, nullptr), describe_fault());
  if (live_warps_ == 0) observe([&] { block_.checker->ended(); });
  return true;
}

bool Scheduler::waits_within_itself() const {
  return std::ranges::any_of(warps_, [](const Warp& warp) { return warp.alive != warp.clustering; });
}

// The first function on each fiber.
void Scheduler::start(uint64_t lane) {
  auto& self = *reinterpret_cast<Lane*>(lane);
  self.scheduler->launch_->code.run(&self);
  self.scheduler->exit(self);
}

// ---- Choosing who runs ----

inline uint64_t Scheduler::resume(Context& from, Warp& warp, Lane& lowest_ready) {
  warp.ready &= warp.ready - 1;
  running_ = &lowest_ready;
  return switch_context(from, lowest_ready.context, lowest_ready.result);
}

inline uint64_t Scheduler::resume(Context& from, Warp& warp) {
  return resume(from, warp, warp.lanes[std::countr_zero(warp.ready)]);
}

inline uint64_t Scheduler::suspend(Lane& lane) {
  Warp& warp = *lane.warp;
  if (warp.ready == 0) return suspend_to_any_warp(lane);
  // The next ready lane is nearly always the adjacent one. Testing for that with a branch lets the processor start the
  // switch speculatively, before the mask has been read.
  if ((warp.ready & -warp.ready) == lane.bit << 1) return resume(lane.context, warp, *(&lane + 1));
  return resume(lane.context, warp);
}

uint64_t Scheduler::suspend_to_any_warp(Lane& lane) {
  if (live_warps_ == 0 || launch_->failed()) return leave(lane.context);
  Warp* warp = find_ready_warp();
  // The other blocks of a cluster get their turns first.
  if (warp == nullptr && block_.cluster_shared_bytes == kSharedWindow && wake_polling()) warp = find_ready_warp();
  return warp != nullptr ? resume(lane.context, *warp) : leave(lane.context);
}

uint64_t Scheduler::leave(Context& from) {
  running_ = nullptr;
  return switch_context(from, home_, 0);
}

Warp* Scheduler::find_ready_warp() {
  for (Warp& warp : warps_) {
    if (warp.ready == 0 && warp.converging != 0) release_converging(warp);
    if (warp.ready != 0) return &warp;
  }
  return nullptr;
}

// Makes every polling lane ready, and returns false if there is none. Other clusters get a chance to run first.
bool Scheduler::wake_polling() {
  uint32_t any = 0;
  for (Warp& warp : warps_) any |= warp.ready = std::exchange(warp.polling, 0);
  if (any == 0) return false;
  observe([&] { block_.checker->stalled(warps_); });
  cluster_->give_way();
  return true;
}

// ---- Waiting ----

// Completes the operation that `lane` waits in, if all its lanes are there.
void Scheduler::complete_if_met(Warp& warp, const Lane& lane) {
  const uint32_t present = lane.operation.mask & warp.alive;
  if ((present & ~warp.meeting) != 0) return;
  // A lane that disagrees may be in an earlier operation with others, and come to this one next.
  bool agreed = true;
  for_each_bit(present, [&](uint32_t other) { agreed &= agree(warp.lanes[other], lane); });
  if (!agreed) return;
  lane.operation.combine(warp.lanes, present);
  observe([&] { block_.checker->met(&warp - warps_.data(), warp, lane); });
  warp.meeting &= ~present;
  warp.ready |= present;
}

uint64_t Scheduler::join_operation(Lane& lane) {
  // A GPU leaves this undefined.
  if ((lane.operation.mask & lane.bit) == 0) fail(lane, lane.line, "is not in the mask of its own warp operation");
  Warp& warp = *lane.warp;
  warp.meeting |= lane.bit;
  if ((lane.operation.mask & warp.alive & ~warp.meeting) == 0) complete_if_met(warp, lane);
  return suspend(lane);
}

uint64_t Scheduler::join_barrier(Lane& lane) {
  if (lane.arrival.threads % kWarpSize != 0) {
    fail(lane, lane.line, "gave a barrier a thread count that is not a multiple of 32");
  }
  Warp& warp = *lane.warp;
  warp.gathering |= lane.bit;
  if (warp.gathering != warp.alive) return suspend(lane);
  arrive_if_gathered(warp);
  return suspend_to_any_warp(lane);
}

// Once all the warp's live lanes wait at the same barrier, counts the warp as arrived there.
void Scheduler::arrive_if_gathered(Warp& warp) {
  if (warp.gathering == 0 || warp.gathering != warp.alive) return;
  const BarrierArrival& first = warp.lanes[std::countr_zero(warp.alive)].arrival;
  bool same_barrier = true;
  uint32_t votes_for = 0;
  uint32_t passing = 0;
  for_each_bit(warp.alive, [&](uint32_t lane) {
    const BarrierArrival& arrival = warp.lanes[lane].arrival;
    same_barrier &= arrival.barrier == first.barrier;
    votes_for += arrival.predicate;
    passing |= uint32_t{arrival.kind == BarrierKind::kArrive} << lane;
  });
  if (!same_barrier) return;

  Barrier& barrier = barriers_[first.barrier];
  if (first.barrier < kBarriers) observe([&] { block_.checker->arrived(first.barrier, &warp - warps_.data()); });
  barrier.threads = first.threads;
  barrier.arrived_warps += 1;
  barrier.votes += std::popcount(warp.alive);
  barrier.votes_for += votes_for;
  warp.gathering = 0;
  if (passing == warp.alive) {
    warp.ready = warp.alive;
  } else {
    barrier.waiting_warps |= 1U << (&warp - warps_.data());
  }
  release_if_complete(barrier);
}

// Once enough warps have arrived, makes the waiting ones ready and resets the barrier.
void Scheduler::release_if_complete(Barrier& barrier) {
  if (barrier.arrived_warps < (barrier.threads != 0 ? barrier.threads / kWarpSize : live_warps_)) return;
  if (const size_t index = &barrier - barriers_.data(); index < kBarriers)
    observe([&] { block_.checker->passed(index, barrier, warps_); });
  for_each_bit(barrier.waiting_warps, [&](uint32_t index) {
    Warp& warp = warps_[index];
    warp.ready = warp.alive;
    for_each_bit(warp.alive,
                 [&](uint32_t i) { warp.lanes[i].result = result_of(barrier, warp.lanes[i].arrival.kind); });
  });
  barrier = {};
}

void Scheduler::join_cluster(Lane& lane) {
  if (!cluster_->has_passed(lane))
    fail(lane, lane.line, "arrived twice at its cluster's barrier without waiting there");
  observe([&] { block_.checker->arrived_in_cluster(lane.linear()); });
  cluster_->arrive(lane);
}

void Scheduler::await_cluster(Lane& lane) {
  if (!cluster_->has_passed(lane)) {
    lane.warp->clustering |= lane.bit;
    suspend(lane);
  }
  observe([&] { block_.checker->waited_for_cluster(lane.linear()); });
}

void Scheduler::pass_cluster_barrier() {
  observe([&] { block_.checker->cluster_passed(warps_); });
  for (Warp& warp : warps_) warp.ready |= std::exchange(warp.clustering, 0);
}

// ---- Ending ----

// A GPU does not wait for threads that have exited, so an exit may complete a warp operation or a barrier.
void Scheduler::exit(Lane& lane) {
  Warp& warp = *lane.warp;
  warp.alive &= ~lane.bit;
  cluster_->exit(lane);
  for_each_bit(warp.meeting, [&](uint32_t other) {
    if ((warp.meeting >> other & 1) != 0) complete_if_met(warp, warp.lanes[other]);
  });
  arrive_if_gathered(warp);
  if (warp.alive == 0 && --live_warps_ != 0) {
    for (Barrier& barrier : std::span(barriers_).first(kBarriers)) release_if_complete(barrier);
  }
  suspend(lane);
}

// A panic ends in a trap, and its own message says more than the trap's would.
void Scheduler::fail(const Thread& thread, int32_t line, const char* what) {
  if (std::string panic = panic_->message(); !panic.empty()) {
    launch_->fail(std::move(panic));
  } else {
    launch_->fail(thread, formatted("{} at {}", what, launch_->place(line)));
  }
  abandon();
}

void Scheduler::abandon() {
  leave(running_->context);
  __builtin_unreachable();
}

bool Scheduler::fail_from_fault(ucontext_t& interrupted, std::optional<uintptr_t> address) {
  if (running_ == nullptr) return false;
  faulted_ = std::exchange(running_, nullptr);
  fault_address_ = address;
  resume_after_signal(interrupted, home_);
  return true;
}

std::string Scheduler::describe_fault() const {
  if (!fault_address_) return "used an illegal address: it is misaligned, or outside the address space";
  const uintptr_t offset = *fault_address_ - reinterpret_cast<uintptr_t>(block_.shared);
  if (offset >= kSharedWindow + kPageSize) return formatted("used the illegal address {:#x}", *fault_address_);
  return formatted("used the illegal address {:#x} in shared memory, of which the block has {} bytes", offset,
                   launch_->code.static_shared + block_.grid.dynamic_shared);
}

// ---- Entry points for compiled code. They are in this file so that the scheduler is inlined into them. ----

namespace {

constexpr uint32_t kPollsPerTurn = 16;

Lane& lane_of(Thread* thread) { return static_cast<Lane&>(*thread); }

}  // namespace

uint64_t join_operation(Lane& lane) { return lane.scheduler->join_operation(lane); }

uint64_t wait_at_barrier(Thread* thread, int32_t line, BarrierKind kind, uint32_t barrier, uint32_t threads,
                         bool predicate) {
  if (barrier >= kBarriers) fail_thread(thread, line, "named a barrier that is not one of 0 to 15");
  Lane& lane = lane_of(thread);
  lane.line = line;
  lane.arrival = {barrier, threads, kind, predicate};
  return lane.scheduler->join_barrier(lane);
}

uint64_t wait_for_warpgroup(Thread* thread, int32_t line) {
  Lane& lane = lane_of(thread);
  lane.line = line;
  lane.arrival = {kBarriers + (thread->linear() / kWarpgroupSize), kWarpgroupSize, BarrierKind::kSync, false};
  return lane.scheduler->join_barrier(lane);
}

void arrive_in_cluster(Thread* thread, int32_t line) {
  lane_of(thread).line = line;
  lane_of(thread).scheduler->join_cluster(lane_of(thread));
}

void wait_for_cluster(Thread* thread, int32_t line) {
  lane_of(thread).line = line;
  lane_of(thread).scheduler->await_cluster(lane_of(thread));
}

uint64_t converge(Thread* thread, int32_t line) {
  Lane& lane = lane_of(thread);
  lane.line = line;
  lane.warp->converging |= lane.bit;
  return lane.scheduler->suspend(lane);
}

void yield(Thread* thread) {
  Lane& lane = lane_of(thread);
  lane.warp->polling |= lane.bit;
  lane.scheduler->suspend(lane);
}

void poll(Thread* thread) {
  if (++lane_of(thread).polls % kPollsPerTurn == 0) yield(thread);
}

void exit_thread(Thread* thread) {
  lane_of(thread).scheduler->exit(lane_of(thread));
  __builtin_unreachable();
}

void keep_exception(Thread* thread) { lane_of(thread).scheduler->keep_exception(); }

void abandon_block(Thread* thread) { lane_of(thread).scheduler->abandon(); }

void fail_thread(Thread* thread, int32_t line, const char* what) {
  lane_of(thread).scheduler->fail(*thread, line, what);
}

}  // namespace crosswarp::cpu
