// An mbarrier in shared memory, as the host functions of this folder work on it. The threads of a cluster never run at
// the same time, so nothing needs to be atomic. One object serves one instruction, inside `catching`.
#pragma once

#include "runtime/cpu/instructions/port.h"

namespace crosswarp::cpu {

class Mbarrier {
 public:
  // The bytes of a `queue`'s work are counted in its name.
  Mbarrier(Thread* thread, int32_t line, const Place& place, uint32_t queue = 0);

  // Gives the state from before the arrival.
  uint64_t arrive(uint32_t count, bool drops = false, bool may_complete = true);
  void expect(uint32_t bytes);
  void complete(uint32_t bytes);
  // Lets other threads run first, if the phase with this parity is not complete.
  bool test(uint32_t parity);

  // Its layout is opaque to kernels.
  struct State {
    uint64_t pending : 20;
    uint64_t expected : 20;
    int64_t bytes : 21;
    uint64_t mark : 2;  // It is 1, as it is not in memory that is cleared or poisoned.
    uint64_t parity : 1;
  };

 private:
  void add_bytes(int64_t bytes);
  void finish_phase();

  Thread* thread_;
  int32_t line_;
  Place place_;
  uint32_t queue_;
  check::ThreadState* checked_;
  State* state_;  // Null if a checked launch has refused it.
};

// The agent of the copies that complete on the mbarrier at `address`, or 0 in a plain launch.
uint32_t queue_of(const Thread* thread, uint64_t address);

// The site at which an instruction updates an mbarrier.
check::Site mbarrier_site(Space space, check::Site::Kind kind = check::Site::Kind::kReduce);

// cp.async.mbarrier.arrive, once `async` and `mbarrier` are taken.
void arrive_after_copies(Op& op);

}  // namespace crosswarp::cpu
