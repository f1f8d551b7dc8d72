// The one evaluator of contracts, written over a domain of values.
//
// It holds the rules that every reader of a contract must agree on: what an absent tensor gives, what `...` and the
// stride of an axis of size 1 are, which operands a step needs, and what shape a tensor must have. A domain says only
// what a value is. There are three: Integers (evaluate.h) for a launch, Symbols (binding/symbols.h) for a caller's
// symbolic sizes, and Ranges (registry/compatibility/ranges.h) for proofs about all calls at once. Each has:
//
//   Number                          a size, a stride or a scalar of the call
//   Value                           a Number, or the fault that a step has in place of one
//   of(Number), constant(int64_t), fault(Fault), scalar(Number)
//   surrounding(node)               the value of an op that `reads_surroundings`
//   product(sizes)                  of some of one tensor's sizes
//   apply(op, a, b)                 an op that needs all its operands; it passes their faults on
//   choose(truth, then, otherwise)  whose last two are functions, so that it can leave one uncalled
//   holds(truth)                    false if the call is to be refused
//
// These functions keep no state, so their threading is their domain's.
#pragma once

#include <optional>
#include <span>

#include "abi/contract/operations.h"

namespace crosswarp {

// One argument, as expressions see it.
template <class Number>
struct BasicOperand {
  Number value;  // An integer scalar's value, a float scalar's bits as an f64, or a tensor's element count.
  const Number* shape;
  const Number* strides;  // In elements. Null is row-major.
  int32_t rank;
  bool present;
  Fault fault;  // kOmitted for an output that has no shape yet; kOverflow for an integer past 63 bits.
};

// What a program reads.
template <class Number>
struct BasicInputs {
  std::span<const BasicOperand<Number>> operands;
  std::optional<std::span<const Number>> batch;  // The axes of `...`, if a tensor gives them.
  size_t batch_source = 0;                       // The first that does.
};

// Each tensor has a rank that suits `wanted`.
template <class Number>
BasicInputs<Number> inputs_of(std::span<const Argument> wanted, std::span<const BasicOperand<Number>> operands) {
  for (size_t i = 0; i < operands.size(); ++i) {
    const BasicOperand<Number>& tensor = operands[i];
    if (!wanted[i].batch || !tensor.present || tensor.fault != Fault::kNone) continue;
    return {operands, std::span(tensor.shape, tensor.rank - wanted[i].dims.size()), i};
  }
  return {operands};
}

// A stride that is never stepped along, on an axis of size 1 or in an empty tensor, differs between frameworks. So it
// is taken to be the row-major one.
template <class Domain>
auto stride_of(Domain& domain, const BasicOperand<typename Domain::Number>& tensor, int32_t axis) {
  const auto row_major = [&] { return domain.product({tensor.shape + axis + 1, tensor.shape + tensor.rank}); };
  if (tensor.strides == nullptr) return row_major();
  const auto if_not_empty = [&] {
    return domain.choose(domain.of(tensor.value), [&] { return domain.of(tensor.strides[axis]); }, row_major);
  };
  return domain.choose(domain.apply(Op::Less, domain.constant(1), domain.of(tensor.shape[axis])), if_not_empty,
                       row_major);
}

// A step whose operands are other steps. `a`, `b` and `c` are functions, called only for the operands that it needs.
template <class Domain>
auto combine_steps(Domain& domain, Op op, auto a, auto b, auto c) {
  const auto b_is_true = [&] { return domain.apply(Op::NotEqual, b(), domain.constant(0)); };
  switch (op) {
    case Op::And: return domain.choose(a(), b_is_true, [&] { return domain.constant(0); });
    case Op::Or: return domain.choose(a(), [&] { return domain.constant(1); }, b_is_true);
    case Op::Select: return domain.choose(a(), b, c);
    default: break;
  }
  const auto first = a();
  return domain.apply(op, first, node_operand_count(op) == 1 ? first : b());
}

template <class Domain>
auto read_parameter(Domain& domain, const Node& node, const BasicOperand<typename Domain::Number>& operand) {
  if (node.op() == Op::Present) return domain.constant(operand.present ? 1 : 0);
  if (node.op() == Op::FloatScalar) return domain.of(operand.value);
  if (operand.fault != Fault::kNone) return domain.fault(operand.fault);
  if (!operand.present) return domain.constant(0);
  if (node.op() == Op::Scalar) return domain.scalar(operand.value);
  if (node.op() == Op::Size) return domain.of(operand.value);
  const int64_t axis = node.value() < 0 ? node.value() + operand.rank : node.value();
  if (axis < 0 || axis >= operand.rank) return domain.fault(Fault::kNoSuchAxis);
  if (node.op() == Op::Shape) return domain.of(operand.shape[axis]);
  return stride_of(domain, operand, static_cast<int32_t>(axis));
}

// One node of a validated program. `value_of` gives the value of an earlier one.
template <class Domain>
Domain::Value evaluate_node(Domain& domain, const BasicInputs<typename Domain::Number>& inputs, const Node& node,
                            auto value_of) {
  if (node.op() == Op::Constant) return domain.constant(node.value());
  if (reads_parameter(node.op())) return read_parameter(domain, node, inputs.operands[node.a()]);
  if (reads_surroundings(node.op())) return domain.surrounding(node);
  if (node.op() == Op::Batch) return inputs.batch ? domain.product(*inputs.batch) : domain.constant(0);
  return combine_steps(
      domain, node.op(), [&] { return value_of(node.a()); }, [&] { return value_of(node.b()); },
      [&] { return value_of(node.c()); });
}

inline constexpr ptrdiff_t kBatchDim = -1;

// The first of `wanted.dims` that a tensor does not have, or kBatchDim if its `...` is not the call's. Nothing if it
// has the shape that is wanted. Its rank suits `wanted`.
template <class Domain>
std::optional<ptrdiff_t> find_wrong_dim(Domain& domain, const BasicInputs<typename Domain::Number>& inputs,
                                        const Argument& wanted, const BasicOperand<typename Domain::Number>& tensor,
                                        auto value_of) {
  const auto has = [&](size_t axis, auto size) {
    return domain.holds(domain.apply(Op::Equal, domain.of(tensor.shape[axis]), size));
  };
  const size_t batch_rank = tensor.rank - wanted.dims.size();
  if (wanted.batch && batch_rank != inputs.batch->size()) return kBatchDim;
  for (size_t axis = 0; axis < batch_rank; ++axis) {
    if (!has(axis, domain.of((*inputs.batch)[axis]))) return kBatchDim;
  }
  for (size_t dim = 0; dim < wanted.dims.size(); ++dim) {
    if (!has(batch_rank + dim, value_of(wanted.dims[dim].node))) return dim;
  }
  return std::nullopt;
}

}  // namespace crosswarp
