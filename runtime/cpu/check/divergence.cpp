#include "runtime/cpu/check/divergence.h"

#include <algorithm>
#include <utility>

#include "abi/base/format.h"
#include "runtime/cpu/engine/scheduler.h"

namespace crosswarp::cpu::check {

void DivergenceChecker::begin(uint64_t block) {
  block_ = block;
  std::ranges::fill(last_writes_, 0);
  bypasses_.clear();
  absentee_.reset();
}

std::string DivergenceChecker::describe_absentee() const {
  return formatted("{} exited without reaching the barrier at {}", checker_.who(absentee_->thread),
                   checker_.place(absentee_->line));
}

// Remembers the absent thread's last store, unless it made none since it last synchronised or a like one is known.
void DivergenceChecker::note_absence(Absence absence, uint32_t lanes) {
  if (last_writes_[absence.thread] == 0) return;
  const uint32_t site = last_writes_[absence.thread] - 1;
  const auto is_like = [&](const Bypass& bypass) {
    return bypass.site == site && bypass.lanes == lanes &&
           (lanes == 0 || (bypass.absence.thread ^ absence.thread) < kWarpSize);
  };
  if (std::ranges::none_of(bypasses_, is_like)) bypasses_.push_back({absence, site, lanes});
}

void DivergenceChecker::check_bypasses(uint32_t thread, uint32_t site) const {
  for (const auto& [absence, taken, lanes] : bypasses_) {
    const bool came = lanes == 0 || ((absence.thread ^ thread) < kWarpSize && (lanes >> (thread % kWarpSize) & 1) != 0);
    if (taken != site || !came) continue;
    checker_.findings.stop(
        Finding::Kind::kBarrier,
        formatted("{} never reaches the {} at {}, where {} waits for it: it goes on to {} without it",
                  checker_.who(block_, absence.thread), lanes == 0 ? "barrier" : "warp operation",
                  checker_.place(absence.line), checker_.who(thread), checker_.place(checker_.sites[site].line)));
  }
}

void DivergenceChecker::meet(uint32_t index, const Warp& warp, const Lane& last) {
  const uint32_t first = index * kWarpSize;
  const uint32_t present = last.operation.mask & warp.alive;
  uint32_t exited = 0;
  for_each_bit(last.operation.mask & ~warp.alive, [&](uint32_t lane) {
    if (first + lane >= last_writes_.size()) return;
    exited |= 1U << lane;
    note_absence({first + lane, last.line}, present);
  });
  for_each_bit(present, [&](uint32_t lane) {
    last_writes_[first + lane] = 0;
    const uint32_t missed = exited == 0 ? 0 : warp.lanes[lane].operation.missed & exited;
    if (missed == 0) return;
    checker_.findings.stop(
        Finding::Kind::kBarrier,
        formatted("{} takes a value from {} in the warp operation at {}, but that thread never reaches it",
                  checker_.who(block_, first + lane), checker_.who(first + std::countr_zero(missed)),
                  checker_.place(warp.lanes[lane].line)));
  });
}

// Threads may reach one barrier from different lines only if the instruction is not `.aligned`.
void DivergenceChecker::check_same_barrier(const Lane& first, const Lane& other) const {
  const auto is_unaligned = [&](const Site& site) {
    return site.kind == Site::Kind::kUnalignedBarrier && (site.line == first.line || site.line == other.line);
  };
  if (std::ranges::any_of(checker_.sites, is_unaligned)) return;
  checker_.findings.stop(
      Finding::Kind::kBarrier,
      formatted("{} never reaches the barrier at {}, where {} waits for it: it waits at another, at {}",
                checker_.who(block_, other.linear()), checker_.place(first.line), checker_.who(first.linear()),
                checker_.place(other.line)));
}

void DivergenceChecker::pass(std::span<const Warp> warps) {
  const Warp& live = *std::ranges::find_if(warps, &Warp::alive);
  const Lane& first = live.lanes[std::countr_zero(live.alive)];
  int32_t allowed = first.line;
  for (uint32_t thread = 0; thread < last_writes_.size(); ++thread) {
    const Warp& warp = warps[thread / kWarpSize];
    const Lane& lane = warp.lanes[thread % kWarpSize];
    if ((warp.alive & lane.bit) == 0) {
      if (!absentee_) absentee_ = {thread, first.line};
      note_absence({thread, first.line}, 0);
    } else if (lane.line != first.line && std::exchange(allowed, lane.line) != lane.line) {
      check_same_barrier(first, lane);
    }
    last_writes_[thread] = 0;
  }
}

}  // namespace crosswarp::cpu::check
