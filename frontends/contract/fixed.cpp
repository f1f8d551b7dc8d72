#include "frontends/contract/fixed.h"

#include <algorithm>

namespace crosswarp {
namespace {

class FixedValues {
 public:
  FixedValues(Scope& scope, const Variant& variant)
      : scope_(scope), program_(scope.program()), variant_(variant), values_(program_.size()) {
    std::vector<bool> holds(program_.size());
    for (const Expr& condition : variant.conditions) holds[condition.node] = true;
    for (size_t id = holds.size(); id-- > 0;) {
      const Node& node = program_[static_cast<NodeId>(id)];
      if (!holds[id]) continue;
      if (node.op() == Op::And) holds[node.a()] = holds[node.b()] = true;
      if (node.op() == Op::Not) values_[node.a()] = 0;
      if (node.op() == Op::Scalar && scope.dtype(node.a()) == DType::Bool) values_[id] = 1;
      if (node.op() == Op::Equal) equations_.push_back(node);
    }
    // A shape takes after its dim, which may be a later node.
    for (Values before; before != values_;) {
      before = values_;
      for (size_t id = 0; id < values_.size(); ++id) learn(id, derive(program_[static_cast<NodeId>(id)]));
      for (const Node& equation : equations_) {
        learn(equation.a(), values_[equation.b()]);
        learn(equation.b(), values_[equation.a()]);
      }
    }
  }

  std::optional<int64_t> operator[](NodeId node) const { return values_[node]; }

 private:
  using Values = std::vector<std::optional<int64_t>>;

  void learn(size_t node, std::optional<int64_t> value) {
    if (!values_[node]) values_[node] = value;
  }

  std::optional<int64_t> derive(const Node& node) const {
    const Op op = node.op();
    if (op == Op::Constant) return node.value();
    if (op == Op::Size || op == Op::Shape || op == Op::Stride) return of_tensor(node);
    const int count = node_operand_count(op);
    if (count == 0) return std::nullopt;
    constexpr Outcome kUnknown{0, Fault::kOmitted};
    const auto operand = [&](int place, NodeId id) {
      return place < count && values_[id] ? Outcome{*values_[id], Fault::kNone} : kUnknown;
    };
    const Outcome first = operand(0, node.a());
    const Outcome outcome = apply(op, first, count == 1 ? first : operand(1, node.b()), operand(2, node.c()));
    return outcome.ok() ? std::optional(outcome.value) : std::nullopt;
  }

  std::optional<int64_t> of_tensor(const Node& node) const {
    const Argument& tensor = variant_.arguments[node.a()];
    if (scope_.contract().signature.parameters[node.a()].optional) return std::nullopt;  // If absent, all are 0.
    if (node.op() == Op::Size) return tensor.batch ? std::nullopt : product_from(tensor, 0);
    if (tensor.batch && node.value() >= 0) return std::nullopt;
    const int64_t rank = std::ssize(tensor.dims);
    const int64_t dim = node.value() + (node.value() < 0 ? rank : 0);
    if (dim < 0) return std::nullopt;
    if (node.op() == Op::Shape) return values_[tensor.dims[dim].node];
    const bool is_dense = tensor.layout == Layout::Contiguous || (tensor.layout == Layout::Rows && dim + 1 == rank);
    return is_dense ? product_from(tensor, dim + 1) : std::nullopt;
  }

  std::optional<int64_t> product_from(const Argument& tensor, size_t first) const {
    int64_t product = 1;
    for (const Expr& dim : std::span(tensor.dims).subspan(first)) {
      const int64_t size = values_[dim.node].value_or(0);
      if (size <= 0 || __builtin_mul_overflow(product, size, &product)) return std::nullopt;
    }
    return product;
  }

  const Scope& scope_;
  const Program& program_;
  const Variant& variant_;
  Values values_;
  std::vector<Node> equations_;
};

}  // namespace

std::optional<int64_t> fixed_value(Scope& scope, const Variant& variant, NodeId node) {
  return FixedValues(scope, variant)[node];
}

}  // namespace crosswarp
