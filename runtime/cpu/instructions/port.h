// The way in which a host function reaches a kernel's memory, when it works out the addresses itself, as a bulk copy
// does. Each access is held to its bounds in a plain launch, and checked in a checked one. A Port lives for one
// instruction, on its thread's fiber, inside `catching`.
#pragma once

#include <span>

#include "runtime/cpu/bounds/objects.h"
#include "runtime/cpu/translate/op.h"

namespace crosswarp::cpu {

namespace check {
struct ThreadState;
}

// An address operand, as compiled code passes it.
struct Place {
  uint64_t site;  // Its index in checked code, and otherwise the bits of a bounds::Site.
  uint64_t address;
  uint64_t origin;  // In checked code, what the address would be if no offset had wrapped.
};

// Emit the filling of the Place at `place`. The second leaves the address to the host function.
void store_place(Op& op, Value* place, const Operand& written, check::Site site);
void store_site(Op& op, Value* place, check::Site site);

class Port {
 public:
  // The accesses are the `queue`'s (check/epoch.h), if one is given.
  Port(Thread* thread, const Place& place, uint32_t queue = 0);

  // The memory at an offset from the place, or null if a checked launch refuses it. `value` is what a plain write
  // stores.
  std::byte* reach(uint64_t offset, uint64_t bytes, uint64_t alignment, const std::byte* value = nullptr);
  // What is refused reads as zeros.
  void read(uint64_t offset, std::span<std::byte> to, uint64_t alignment);
  void write(uint64_t offset, std::span<const std::byte> from, uint64_t alignment);

  uint64_t address() const { return place_.address; }

 private:
  Thread* thread_;
  Place place_;
  uint32_t queue_;
  bounds::Extent known_;
};

// Null in a plain launch.
check::ThreadState* checked_state(const Thread* thread);

// `place`, moved to an address that the host function has worked out.
inline Place moved_to(const Thread* thread, Place place, uint64_t address) {
  return {place.site, address, thread->block->checker != nullptr ? address : place.origin};
}

}  // namespace crosswarp::cpu
