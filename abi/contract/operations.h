// What each step of a contract's program takes and gives, and what it does to numbers.
//
// The parser, the validator, the features and the evaluator all go by the one table behind `info`. It is constant.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include "abi/contract/model.h"

namespace crosswarp {

// Why a step has no value.
enum class Fault : uint8_t {
  kNone,
  kOverflow,
  kDivisionByZero,
  kNoSuchAxis,
  kNotFinite,
  kUndefined,  // A shift by a negative count, or the logarithm of a number below 1.
  kOmitted,    // It depends on the shape of an output that is yet to be allocated.
};

// Completes "n * m ...".
std::string_view describe(Fault fault);

// A step's value, or its fault. It has no initialisers, since a launch keeps a large array of these on its stack.
struct Outcome {
  int64_t value;
  Fault fault;

  bool ok() const { return fault == Fault::kNone; }
};

// A float's value is the bits of an f64.
inline double to_real(int64_t bits) { return std::bit_cast<double>(bits); }
inline int64_t to_bits(double real) { return std::bit_cast<int64_t>(real); }

// What an expression reads when `value` is passed for a scalar of that dtype, and fits it.
double round_float(double value, DType dtype);

struct OpInfo {
  std::string_view function;  // What a contract calls it. Empty for an operator, and for a step that reads the call.
  int operands = 0;           // How many of a node's `a`, `b` and `c` are nodes.
  // With one operand, `b` is `a`. Null for the steps that read the call, and for And, Or and Select, which evaluate
  // only the operands that they need.
  Outcome (*compute)(int64_t a, int64_t b) = nullptr;
  bool takes_floats = false;
  bool gives_float = false;
  std::string_view feature;  // What a kernel that uses it requires of a runtime, if anything.
};

// Every op that this library knows.
std::vector<Op> all_ops();
bool is_known(Op op);

// `op` is known.
const OpInfo& info(Op op);

inline int node_operand_count(Op op) { return info(op).operands; }
inline bool involves_floats(Op op) { return info(op).takes_floats || info(op).gives_float; }
// Whether its value comes from where the call runs, and not from the arguments.
inline bool reads_surroundings(Op op) {
  return op == Op::DeviceSms || (op >= Op::DeviceCapability && op <= Op::Counter);
}
// Whether the node's `a` is a parameter.
inline bool reads_parameter(Op op) { return (op >= Op::Scalar && op <= Op::Stride) || op == Op::FloatScalar; }

}  // namespace crosswarp
