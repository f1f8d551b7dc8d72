// BlockChecker's rules for waiting: mbarriers, bulk copies and wgmma, the shared memory of a cluster, and waits that
// cannot end.
//
// Asynchronous work is carried out as it is issued, but by a queue (epoch.h). So whatever touches its memory without
// having waited for it is a race like any other.
#include <algorithm>

#include "abi/base/format.h"
#include "runtime/cpu/check/block_checker.h"
#include "runtime/cpu/engine/launch.h"
#include "runtime/cpu/engine/scheduler.h"

namespace crosswarp::cpu::check {
namespace {

// A cluster whose threads have polled this often, and found nothing new, waits for ever if they all poll mbarriers.
// Otherwise they may be watching a clock, so they get this long too.
constexpr uint64_t kMaxStalls = 200;
constexpr std::chrono::seconds kMaxWait{5};

}  // namespace

// ---- mbarriers ----

uint32_t BlockChecker::signaller_of(uint64_t barrier) {
  constexpr uint32_t kSignallers = (1 << kAgentBits) - kFirstSignaller;
  return signallers_.try_emplace(barrier, kFirstSignaller + (signallers_.size() % kSignallers)).first->second;
}

void BlockChecker::initialised(uint64_t barrier) { phases_of(barrier) = {}; }

void BlockChecker::arrived_on(const ThreadState& thread, uint64_t barrier) {
  order.publish(thread.index, phases_of(barrier).arriving);
  cluster_.has_progressed = true;
}

void BlockChecker::expected_on(uint64_t barrier, uint32_t bytes, int32_t line) {
  phases_of(barrier).expected += bytes;
  phases_of(barrier).expecting_line = line;
}

void BlockChecker::signalled(uint32_t queue, uint64_t barrier, uint32_t bytes, int32_t line) {
  Phases& phases = phases_of(barrier);
  phases.arriving.all.add(order.of_agent(queue, order.tick()));
  phases.copied += bytes;
  if (bytes != 0) phases.copying_line = line;
  cluster_.has_progressed = true;
}

void BlockChecker::completed(uint64_t barrier) {
  Phases& phases = phases_of(barrier);
  phases = {.arriving = phases.arriving, .passed = phases.arriving.all};
}

void BlockChecker::tested(ThreadState& thread, uint32_t site, uint64_t barrier, bool has_passed) {
  thread.awaited = has_passed ? 0 : barrier;
  thread.polling_site = site;
  if (has_passed) order.learn(thread.index, phases_of(barrier).passed);
}

void BlockChecker::overran(uint64_t barrier) {
  if (owner_of(barrier).check_count(barrier, phases_of(barrier))) throw Stop();
}

std::string BlockChecker::name_of_barrier(uint64_t barrier) {
  const std::deque<Region>& regions = owner_of(barrier).shared_;
  const auto region = std::ranges::find_if(regions, [&](const Region& it) { return it.holds(barrier, 1); });
  return region != regions.end() ? region->name_near(barrier) : "an address outside shared memory";
}

// For a phase that nothing more will come to. Says whether its count of bytes is wrong.
bool BlockChecker::check_count(uint64_t barrier, const Phases& phases) {
  if (phases.expected == phases.copied || checker.has_refused) return false;
  const auto at = [&](int32_t line) { return line != 0 ? " at " + checker.place(line) : ""; };
  const std::string expecting = at(phases.expecting_line);
  checker.report(Finding::Kind::kBarrier, formatted("the mbarrier at {} of block {} has a wrong transaction count: it "
                                                    "is told to expect {} bytes{}, but copies bring {}{}",
                                                    name_of_barrier(barrier), to_string(block_.ctaid), phases.expected,
                                                    expecting, phases.copied, at(phases.copying_line)));
  return true;
}

// ---- Groups ----

void BlockChecker::await_bulk(ThreadState& thread, uint32_t groups_left, bool only_reads) {
  if (thread.bulk_groups.size() <= groups_left) return;
  const Time time = thread.bulk_groups[thread.bulk_groups.size() - 1 - groups_left];
  order.learn(thread.index, order.of_agent(kFirstBulkReader + thread.index, time));
  if (!only_reads) order.learn(thread.index, order.of_agent(kFirstBulkWriter + thread.index, time));
}

void BlockChecker::commit_products(ThreadState& thread) {
  std::vector<Time>& groups = product_groups_[thread.index / kWarpgroupSize];
  groups.resize(std::max(groups.size(), ++thread.product_groups));
  groups[thread.product_groups - 1] = order.tick();
}

// The warps of a warpgroup wait together, so a group is complete for all of them.
void BlockChecker::await_products(const ThreadState& thread, uint32_t groups_left) {
  if (thread.product_groups <= groups_left) return;
  const uint32_t warpgroup = thread.index / kWarpgroupSize;
  const Time time = product_groups_[warpgroup][thread.product_groups - 1 - groups_left];
  auto& [awaited, clock] = last_products_[warpgroup];
  if (std::exchange(awaited, time) != time) clock = order.of_agent(kFirstWarpgroup + warpgroup, time);
  order.learn(thread.index, clock);
}

// A queue reads shared memory through the async proxy, which need not see an ordinary store until a fence. Any
// thread's will do here, since libraries place it on either side of the barrier.
void BlockChecker::check_proxy(const Access& access, Region& region, uint64_t cell, Epoch write) {
  const Site& site = checker.sites[write.site()];
  if (region.kind != Region::Kind::kShared || is_queue(write.agent()) || site.is_copy || !order.is_own(write) ||
      write.time() < proxy_fence_)
    return;
  refuse(Finding::Kind::kRace, access, &region, [&] {
    return std::pair(region.name_at(cell) + " asynchronously",
                     formatted("no fence.proxy.async follows the store by {} at {}", checker.who(write.agent()),
                               checker.place(site.line)));
  });
}

// ---- Clusters ----

BlockChecker& BlockChecker::owner_of(uint64_t address) {
  const uint64_t rank = (address + kPageSize - reinterpret_cast<uint64_t>(block_.cluster_shared)) / kSharedWindow;
  return rank < cluster_.blocks.size() ? *cluster_.blocks[rank] : *this;
}

// A thread that has exited has arrived.
void BlockChecker::cluster_passed(std::span<const Warp> warps) {
  for (uint32_t thread = 0; thread < threads.size(); ++thread) {
    if ((warps[thread / kWarpSize].alive >> (thread % kWarpSize) & 1) == 0) arrived_in_cluster(thread);
  }
  cluster_.passed = cluster_.arriving.all;
  cluster_.has_met = true;
  cluster_.has_progressed = true;
}

void BlockChecker::note_visit(const Access& access, Region& region) {
  BlockChecker& owner = owner_of(access.address);
  if (&owner == this) return;
  owner.visitors_[(index_ << kAgentBits) + access.agent()] = {order.now(), access.agent(), access.site};
  const Site& site = checker.sites[access.site];
  // A cooperative grid's barrier would do as well, and is only code.
  if (!cluster_.has_met && !checker.grid.cooperative && checker.findings.is_new(Finding::Kind::kCluster, site.line)) {
    checker.report(Finding::Kind::kCluster,
                   formatted("{} {} the shared memory of block {} at {}, but that block may not have started: no "
                             "barrier of the cluster comes first",
                             checker.who(index_, access.agent()), verb_of(site.kind), to_string(owner.block_.ctaid),
                             checker.place(site.line)));
  }
  if (!owner.has_ended_) return;
  refuse(Finding::Kind::kCluster, access, &region, [&] {
    return std::pair(formatted("{} of block {}", region.name_near(access.address), to_string(owner.block_.ctaid)),
                     "that block may have exited, and its shared memory gone");
  });
}

// A block's shared memory lasts until its last thread exits, so some thread must come after each visit.
void BlockChecker::check_visitors() {
  for (const auto& [visitor, visit] : visitors_) {
    const Site& site = checker.sites[visit.site()];
    const auto comes_after = [&](const ThreadState& thread) { return order.precedes(visit, thread.index); };
    if (std::ranges::any_of(threads, comes_after) || !checker.findings.is_new(Finding::Kind::kCluster, site.line))
      continue;
    checker.report(
        Finding::Kind::kCluster,
        formatted(
            "{} {} the shared memory of block {} at {}, but that block may have exited, and its shared memory gone",
            checker.who(visitor >> kAgentBits, visit.agent()), verb_of(site.kind), to_string(block_.ctaid),
            checker.place(site.line)));
  }
}

// ---- Waits that cannot end ----

// Only one cluster runs at a time, so a block that waits for a later one would otherwise hang.
void BlockChecker::stalled(std::span<const Warp> warps) {
  const ThreadState* waiter = nullptr;
  awaits_only_mbarriers_ = true;
  for (const Warp& warp : warps) {
    for_each_bit(warp.ready, [&](uint32_t lane) {
      const ThreadState& thread = threads[warp.lanes[lane].linear()];
      if (waiter == nullptr) waiter = &thread;
      awaits_only_mbarriers_ &= thread.awaited != 0;
    });
  }
  if (std::exchange(cluster_.has_progressed, false)) cluster_.stalls = 0;
  const uint64_t most = kMaxStalls * cluster_.blocks.size();
  if (++cluster_.stalls <= most) {
    stalled_since_ = std::chrono::steady_clock::now();
    return;
  }
  const auto is_stuck = [](const BlockChecker* block) { return block->has_ended_ || block->awaits_only_mbarriers_; };
  // In a cooperative grid, it may be waiting for a block that has much to do.
  const bool is_late = !checker.grid.cooperative && std::chrono::steady_clock::now() - stalled_since_ >= kMaxWait;
  if (is_late || std::ranges::all_of(cluster_.blocks, is_stuck)) report_waiter(*waiter);
}

void BlockChecker::report_waiter(const ThreadState& waiter) {
  if (waiter.awaited == 0 && waiter.polled.first == 0) return;
  bool is_explained = checker.has_refused;
  for (BlockChecker* block : cluster_.blocks) {
    for (const auto& [barrier, phases] : block->barriers_) is_explained |= block->check_count(barrier, phases);
  }
  if (is_explained) throw Stop();
  const Checker::SiteState& site = checker.sites[waiter.polling_site];
  const std::string why = waiter.awaited != 0
                              ? formatted("the mbarrier at {} lacks an arrival, or is waited for with the wrong parity",
                                          name_of_barrier(waiter.awaited))
                              : formatted(
                                    "it polls {}, which no running thread changes. Only in a cooperative launch may a "
                                    "block wait for a later one",
                                    site.region->name_near(waiter.polled.first));
  checker.findings.stop(
      Finding::Kind::kBarrier,
      formatted("{} waits for ever at {}: {}", checker.who(index_, waiter.index), checker.place(site.line), why),
      site.region->argument());
}

}  // namespace crosswarp::cpu::check
