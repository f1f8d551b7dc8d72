// An epoch, as in the FastTrack race detector: one access, packed into 64 bits as its time, agent and site. Shadow
// memory stores these instead of whole vector clocks.
#pragma once

#include <cstdint>

#include "runtime/cpu/check/sites.h"

namespace crosswarp::cpu::check {

// Each block has its own interval of time, so a time also identifies its block. order.h says when the clock ticks.
using Time = uint64_t;

inline constexpr unsigned kThreadBits = 10;

// An access is made by an agent of its block: a thread, or a queue of asynchronous work that completes in order. No
// barrier covers a queue. A thread comes after its accesses only by waiting for it, or for a thread that has.
inline constexpr unsigned kAgentBits = 12;
inline constexpr uint32_t kFirstBulkReader = 1 << kThreadBits;    // For each thread, what its bulk groups read,
inline constexpr uint32_t kFirstBulkWriter = 2 << kThreadBits;    // and what they write.
inline constexpr uint32_t kFirstWarpgroup = 3 << kThreadBits;     // For each warpgroup, its wgmma.
inline constexpr uint32_t kFirstSignaller = kFirstWarpgroup + 8;  // For each mbarrier, the copies that complete on it.

constexpr bool is_queue(uint32_t agent) { return agent >= kFirstBulkReader; }

// The time of a cp.async that has not been waited for. No block reaches it.
inline constexpr Time kInFlight = UINT64_MAX >> (kAgentBits + kSiteBits);

// The default, all zeros, means no access: block times start at 1.
class Epoch {
 public:
  Epoch() = default;
  Epoch(Time time, uint32_t agent, uint32_t site) : bits_((((time << kAgentBits) | agent) << kSiteBits) | site) {}

  Time time() const { return bits_ >> (kAgentBits + kSiteBits); }
  uint32_t agent() const { return bits_ >> kSiteBits & ((1U << kAgentBits) - 1); }
  uint32_t site() const { return bits_ & ((1U << kSiteBits) - 1); }

  bool operator==(const Epoch&) const = default;

 private:
  uint64_t bits_ = 0;
};

}  // namespace crosswarp::cpu::check
