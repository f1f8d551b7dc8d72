// Describes a call's tensors and scratch to the CPU device, which checks the kernel's accesses against them.
#pragma once

#include <vector>

#include "abi/contract/binding/launch.h"
#include "abi/contract/steps/addresses.h"
#include "runtime/cpu/bounds/origin.h"
#include "runtime/cpu/check/buffer.h"

namespace crosswarp::cpu {

// Where the entry's parameters hold addresses, with buffers numbered as in Buffers::List.
std::vector<bounds::AddressField> address_fields(const Variant& variant);

// The tensors of one call. It borrows the call's kernel and variant but nothing else of it. Two
// arguments that are the same memory, as in an `inplace` call, become one buffer.
class Buffers {
 public:
  explicit Buffers(const Accepted& call);

  void relocate(const Relocation& relocation) {
    for (check::Buffer& tensor : tensors_) tensor.address = relocation(tensor.address);
  }

  // The buffers of an unchecked launch. It points into the Buffers and into itself, so it must not be copied.
  struct List {
    List(const Buffers& buffers, const Launch& launch);

    size_t count = 0;
    std::array<const check::Buffer*, bounds::kMaxBuffers> all;  // For each parameter, and then the scratch.
    std::array<check::Buffer, kMaxSetups> scratch;
  };

  // Prepares a checked launch: adds its buffer's tag (check/buffer.h) to each address among the parameters, and poisons
  // scratch that is not zeroed. Returns the buffers in tag order: the tensors, and then the scratch.
  std::vector<check::Buffer> tag(Launch& launch) const;

 private:
  const Variant& variant_;
  std::vector<check::Buffer> tensors_;
  std::vector<size_t> numbers_;  // For each parameter, its buffer's, or SIZE_MAX for a scalar.
};

}  // namespace crosswarp::cpu
