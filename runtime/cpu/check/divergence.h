// Finds barrier divergence: barriers and warp operations that some of their threads never reach.
// Each BlockChecker owns one.
//
// A GPU does not wait for a thread that has exited, and many kernels rely on that, so an early return is not reported
// by itself. It is reported if the thread bypassed the barrier, which shows when a thread that did wait later runs the
// same store that the absent one ran last. It is also reported if a shuffle reads the absent lane.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/cpu/check/checker.h"

namespace crosswarp::cpu::check {

class DivergenceChecker {
 public:
  DivergenceChecker(Checker& checker, uint32_t threads) : checker_(checker), last_writes_(threads) {}

  void begin(uint64_t block);

  // Records a store, and reports it if it shows that another thread bypassed a barrier.
  void note_write(uint32_t thread, uint32_t site) {
    last_writes_[thread] = site + 1;
    if (!bypasses_.empty()) [[unlikely]]
      check_bypasses(thread, site);
  }

  // Whether a barrier has gone ahead without some thread.
  bool has_absentee() const { return absentee_.has_value(); }
  // "thread (5, 0, 0) exited without reaching the barrier at a.cu:7"
  std::string describe_absentee() const;

  // A warp operation has completed; the arguments are BlockChecker::met's.
  void meet(uint32_t index, const Warp& warp, const Lane& last);
  // A barrier for the whole block has completed. Reports threads that wait at different aligned barriers.
  void pass(std::span<const Warp> warps);

 private:
  struct Absence {
    uint32_t thread;
    int32_t line;
  };

  // An absent thread, and the last store that it ran before it exited.
  struct Bypass {
    Absence absence;
    uint32_t site;
    // The threads that did arrive: a mask of lanes in the absent thread's warp, or 0 for the whole block.
    uint32_t lanes;
  };

  void note_absence(Absence absence, uint32_t lanes);
  void check_bypasses(uint32_t thread, uint32_t site) const;
  void check_same_barrier(const Lane& first, const Lane& other) const;

  Checker& checker_;
  uint64_t block_ = 0;
  std::vector<uint32_t> last_writes_;  // For each thread: 1 + its site, or 0 if it has synchronised since.
  std::vector<Bypass> bypasses_;
  std::optional<Absence> absentee_;
};

}  // namespace crosswarp::cpu::check
