// The state that the workers of one launch share: the counter from which they claim clusters, and the first failure.
//
// Any worker may call `claim`, `fail` and `failed` at any time. Clusters are claimed in increasing order, so a running
// block may wait for an earlier one without deadlock.
#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/cpu/engine/machine.h"
#include "runtime/cpu/engine/round_robin.h"

namespace crosswarp::cpu {

class Launch {
 public:
  struct Range {
    uint64_t begin;
    uint64_t end;
  };

  Launch(const Code& code, const Grid& grid, const bounds::Objects* objects, check::Checker* checker);

  const Code& code;
  const Grid& grid;
  const Index3 clusters;
  const uint64_t first;  // Of the clusters that it runs, which are all unless the checker samples them.
  const uint64_t count;
  const bounds::Objects* const objects;   // For bounds checks; null in a checked launch.
  check::Checker* const checker;          // Null unless the launch is checked.
  std::optional<RoundRobin> round_robin;  // Only in a checked cooperative launch.

  // How many workers it could keep busy.
  uint64_t portions() const { return (count + portion_ - 1) / portion_; }
  // Claims the next run of clusters, which the worker must run in order. Empty when none are left.
  Range claim();
  // Names a line of the PTX for a message: by its source line in a checked launch.
  std::string place(int32_t line) const;

  uint64_t* grid_workspace() { return grid.cooperative ? &grid_workspace_ : nullptr; }

  bool failed() const { return failed_.load(std::memory_order_relaxed); }
  // Only the first failure is kept. A message becomes a kKernel Error, and `what` completes "block B, thread T ...".
  void fail(const Thread& thread, std::string_view what);
  void fail(std::string message);
  void fail(std::exception_ptr exception);
  // Call it once all workers have finished.
  void throw_if_failed() const;

 private:
  const uint64_t portion_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
  // These have cache lines to themselves, since all workers write them.
  alignas(64) uint64_t grid_workspace_ = 0;
  alignas(64) std::atomic<uint64_t> next_ = 0;
};

// The index of a block in its grid, or of a thread in its block, where x varies fastest.
Index3 unravel(uint64_t linear, const Index3& extents);

// "(1, 2, 0)"
std::string to_string(const Index3& index);

}  // namespace crosswarp::cpu
