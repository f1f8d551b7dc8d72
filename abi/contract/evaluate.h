// The evaluator over 64-bit integers, as a launch runs it. It allocates nothing and keeps no state.
//
// A step that has no value does not stop the run: it yields a fault, which spreads to the steps that use it. So
// `n == 0 or m % n == 0` holds, and only a fault that a launch depends on is reported.
#pragma once

#include "abi/contract/evaluator.h"

namespace crosswarp {

using Operand = BasicOperand<int64_t>;
using Inputs = BasicInputs<int64_t>;

// What expressions can read of where a call runs.
struct Surroundings {
  int64_t sms = 1;
  int64_t capability = 0;
  int64_t shared = 0;
  int64_t occupancy = 1;              // Until the code has been loaded.
  const int64_t* counters = nullptr;  // Null outside an operator's steps.

  int64_t read(const Node& node) const {
    switch (node.op()) {
      case Op::DeviceSms: return sms;
      case Op::DeviceCapability: return capability;
      case Op::DeviceShared: return shared;
      case Op::Occupancy: return occupancy;
      default: return counters != nullptr ? counters[node.value()] : 0;
    }
  }
};

// The domain. See evaluator.h.
struct Integers {
  using Number = int64_t;
  using Value = Outcome;

  static Outcome of(int64_t number) { return {number, Fault::kNone}; }
  static Outcome constant(int64_t number) { return of(number); }
  static Outcome scalar(int64_t number) { return of(number); }
  static Outcome fault(Fault fault) { return {0, fault}; }
  Outcome surrounding(const Node& node) const { return of(around.read(node)); }
  static bool holds(Outcome truth) { return truth.ok() && truth.value != 0; }

  static Outcome apply(Op op, Outcome a, Outcome b) {
    if (!a.ok()) return a;
    return b.ok() ? info(op).compute(a.value, b.value) : b;
  }

  static Outcome product(std::span<const int64_t> sizes) {
    int64_t product = 1;
    for (const int64_t size : sizes) {
      if (__builtin_mul_overflow(product, size, &product)) return fault(Fault::kOverflow);
    }
    return of(product);
  }

  static Outcome choose(Outcome truth, auto then, auto otherwise) {
    if (!truth.ok()) return truth;
    return truth.value != 0 ? then() : otherwise();
  }

  Surroundings around;
};

// In elements.
Outcome stride_of(const Operand& tensor, int32_t axis);

// One step whose operands are nodes. The compiler folds constants with it.
Outcome apply(Op op, Outcome a, Outcome b, Outcome c);

// Every node of `program`, which has been validated. `outcomes` has room for them.
void evaluate(std::span<const Node> program, const Inputs& inputs, const Surroundings& around, Outcome* outcomes);

}  // namespace crosswarp
