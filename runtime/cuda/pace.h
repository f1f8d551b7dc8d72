// Tells whether the host or the GPU limits a stream, without ever waiting. docs/design/launch.md has the reasoning.
//
// Now and then it records an event behind the launches, and looks later whether the GPU has reached that.
// Not thread-safe: its owner locks it. The primary context is current, and the stream is not being captured.
#pragma once

#include <chrono>
#include <cstdint>

#include "runtime/cuda/driver.h"

namespace crosswarp::cuda {

class Pace {
 public:
  // Counts a launch that is about to be enqueued.
  bool is_host_bound(const Driver& cu, CUstream stream) {
    if (++launches_ >= next_look_) [[unlikely]]
      look(cu, stream);
    return !is_behind_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  // In launches.
  static constexpr uint64_t kInterval = 32;
  static constexpr uint64_t kShortestRest = 256;
  static constexpr uint64_t kLongestRest = 16384;

  void look(const Driver& cu, CUstream stream);
  bool is_overdue() const;
  void rest();

  uint64_t launches_ = 0;
  uint64_t next_look_ = kInterval;
  bool is_behind_ = false;

  CUevent marker_ = nullptr;  // Never destroyed.
  bool is_marked_ = false;
  Clock::time_point marked_at_;
  uint64_t marked_launch_ = 0;
  uint64_t launches_ahead_ = 0;  // At most this many were pending when the marker was recorded.

  uint64_t rest_ = kShortestRest;
  uint64_t caught_up_at_ = 0;
};

}  // namespace crosswarp::cuda
