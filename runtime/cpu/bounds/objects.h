// The objects that a plain launch may touch, and the lookup from an access to the one that it is meant for: by its
// origin if it has one, and otherwise by its address. Objects is immutable, and all workers of the launch share it.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runtime/cpu/bounds/origin.h"
#include "runtime/cpu/check/elements.h"
#include "runtime/cpu/engine/machine.h"

namespace crosswarp::ptx {
class Program;
}

namespace crosswarp::cpu::bounds {

// A range of host addresses.
struct Extent {
  uint64_t begin = 0;
  uint64_t bytes = 0;

  bool holds(uint64_t address, uint64_t count = 1) const {
    return address - begin < bytes && count <= bytes - (address - begin);
  }
};

struct Access {
  const Thread& thread;
  Site site;
  uint64_t address;
  uint64_t origin;
  uint64_t bytes;
  uint64_t changed = 0;  // The bits that an atomic may change, or its addend.
};

// A buffer, variable or allocation, with the words that a message calls it by.
struct Object {
  Extent extent;  // Unless it is a buffer.
  std::string_view title;
  std::string_view symbol;  // Of a variable.
  bool writable = true;
  const check::Buffer* buffer = nullptr;
  const check::Elements* elements = nullptr;

  // The gap-free run of the object that holds `address`. If the address is outside the object, the result
  // does not hold it.
  Extent around(uint64_t address) const;
};

class Objects {
 public:
  // `buffers` are indexed by number, with null for a scalar. All three arguments are borrowed.
  Objects(const ptx::Program& program, const Code& code, std::span<const check::Buffer* const> buffers);

  // The object that the access is meant for, even if it lies outside. It never fails.
  Object find(const Access& access) const;

  // Throws the kKernel error for an access whose first bad byte is at `outside`: out of bounds, or read-only.
  [[noreturn]] void refuse(const Access& access, const Object& object, uint64_t outside) const;

 private:
  std::optional<Object> find_by_origin(const Access& access) const;
  Object find_by_address(const Access& access) const;
  Object variable_near(const Block& block, uint64_t offset) const;

  const ptx::Program& program_;
  const Code& code_;
  std::span<const check::Buffer* const> buffers_;
  std::vector<std::optional<check::Elements>> elements_;
};

Extent stack_of(const Thread& thread);
Extent shared_window_of(const Block& block);  // With those of its whole cluster.

}  // namespace crosswarp::cpu::bounds
