// Holds a call's arguments to one Promise: their dtypes, shapes, layouts and aliasing, and its conditions.
//
// It knows nothing of how the promise is kept, and touches no device. It allocates only for a refusal's message. It
// lives on one launch's stack, and serves one promise after another.
#pragma once

#include <array>
#include <cstddef>

#include "abi/contract/binding/arguments.h"
#include "abi/contract/binding/verdict.h"

namespace crosswarp {

class Binding {
 public:
  // It refers to both.
  Binding(const Kernel& kernel, Arguments& arguments, const Surroundings& around)
      : kernel_(kernel), arguments_(arguments), around_(around) {}

  // Whether the promise takes the call. Each omitted output of `arguments` is given its shape, and stands for fresh
  // memory.
  bool bind(const Promise& promise, Verdict verdict);

  void set_occupancy(int64_t blocks) { around_.occupancy = blocks; }

  // The part of that which looks at no size: the dtypes and ranks of tensors, and the ranges of scalars.
  bool check_types(const Promise& promise, Verdict verdict);

  // These describe the promise that was bound last.
  const Inputs& inputs() const { return inputs_; }
  const Surroundings& surroundings() const { return around_; }
  const Outcome* outcomes() const { return outcomes_.data(); }  // For each node.
  bool has_outcomes() const { return has_outcomes_; }           // False if it was refused before its program was run.
  bool has_clashing_sizes() const { return has_clashing_sizes_; }      // It was refused for sizes that must agree.
  const uint64_t* scalar_bits() const { return scalar_bits_.data(); }  // For each scalar, as its dtype holds it.
  std::string explain(NodeId node, std::string_view text) const;

  // Always false. The message continues a sentence that begins with the parameter's name.
  template <class Message>
  bool refuse(size_t index, Message message) const {
    const std::string& name = kernel_.parameters[index].name;
    return verdict_.refuse(Code::kContract, name, [&] { return name + " " + message(); });
  }

 private:
  bool check_scalar(size_t index);
  bool check_type(size_t index);
  bool shape_output(size_t index);
  bool check_dims(size_t index);
  bool check_layout(size_t index);
  bool check_index32(size_t index);
  bool check_alignment(size_t index);
  bool check_identical_views();
  bool check_conditions();
  void run_program() { evaluate(promise_.program, inputs_, around_, outcomes_.data()); }

  const Kernel& kernel_;
  Arguments& arguments_;
  Surroundings around_;
  Promise promise_;
  Verdict verdict_;
  Inputs inputs_;
  bool has_outcomes_ = false;
  bool has_clashing_sizes_ = false;
  uint64_t given_ = 0;  // Bit i says that parameter i is given a tensor.

  std::array<uint64_t, kMaxParameters> scalar_bits_;
  std::array<Outcome, kMaxNodes> outcomes_;
  std::array<std::array<int64_t, kMaxRank>, kMaxParameters> output_shapes_;
};

}  // namespace crosswarp
