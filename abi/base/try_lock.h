// A lock that is only ever tried, for a cache that a thread can do without. So nothing waits for it, a fork included.
#pragma once

#include <atomic>

namespace crosswarp {

class TryLock {
 public:
  explicit TryLock(std::atomic_flag& flag) : flag_(flag), holds_(!flag.test_and_set(std::memory_order_acquire)) {}
  TryLock(const TryLock&) = delete;
  TryLock& operator=(const TryLock&) = delete;
  ~TryLock() {
    if (holds_) flag_.clear(std::memory_order_release);
  }

  explicit operator bool() const { return holds_; }

 private:
  std::atomic_flag& flag_;
  bool holds_;
};

}  // namespace crosswarp
