#include "frontends/contract/program.h"

#include <algorithm>
#include <array>

namespace crosswarp {
namespace {

// Replaces each node that `variant` refers to by `change(node)`.
template <class Change>
void change_references(Variant& variant, Change change) {
  for (Argument& argument : variant.arguments) {
    for (Expr& dim : argument.dims) dim.node = change(dim.node);
    for (NodeId& size : argument.tile) size = change(size);
  }
  for (Name& name : variant.names) name.node = change(name.node);
  for (Expr& condition : variant.conditions) condition.node = change(condition.node);
  for (Extent* extent : {&variant.grid, &variant.block}) {
    *extent = {change(extent->x()), change(extent->y()), change(extent->z())};
  }
  variant.shared = change(variant.shared);
  for (NodeId& size : variant.cluster) size = change(size);
  for (Scratch& scratch : variant.scratch) scratch.bytes = change(scratch.bytes);
  for (TensorMap& map : variant.tensor_maps) {
    for (NodeId& size : map.box) size = change(size);
  }
  for (Field& field : variant.fields) {
    if (field.source == Source::Value || field.source == Source::Real) field.index = change(field.index);
  }
  for (Temporary& temporary : variant.temporaries) {
    for (Expr& dim : temporary.dims) dim.node = change(dim.node);
  }
  for (OperatorStep& step : variant.steps) {
    for (NodeId& node : step.nodes) node = change(node);
    for (StepArgument& argument : step.arguments) {
      if (argument.kind == Passing::Integer || argument.kind == Passing::Float) argument.index = change(argument.index);
      for (ViewOp& view : argument.views) std::ranges::transform(view.nodes, view.nodes.begin(), change);
    }
  }
}

template <class Change>
Node with_operands_changed(const Node& node, Change change) {
  std::array operands{node.a(), node.b(), node.c()};
  for (int i = 0; i < node_operand_count(node.op()); ++i) operands.at(i) = change(operands.at(i));
  return {node.value(), operands[0], operands[1], operands[2], node.op()};
}

}  // namespace

NodeId Program::leaf(Op op, uint16_t parameter, int64_t value) {
  std::optional<Outcome> known;
  if (op == Op::Constant) known = Outcome{value, Fault::kNone};
  return intern({value, parameter, 0, 0, op}, known);
}

NodeId Program::step(Op op, NodeId a, NodeId b, NodeId c) {
  if (op == Op::Select && value_of(a)) return value_of(a) != 0 ? b : c;
  const std::optional<Outcome> known = op == Op::Select ? std::nullopt : fold(op, a, b);
  if (known && known->ok()) return constant(known->value);
  // Proofs and tracers know more of arithmetic than of bits.
  if (const int64_t by = value_of(b).value_or(-1); by >= 0) {
    if (op == Op::ShiftLeft && by < 63) return step(Op::Multiply, a, constant(int64_t{1} << by));
    if (op == Op::ShiftRight && by < 63) return step(Op::Divide, a, constant(int64_t{1} << by));
    if (op == Op::BitAnd && by < INT64_MAX && (by & (by + 1)) == 0) return step(Op::Modulo, a, constant(by + 1));
  }
  if ((op == Op::Add || op == Op::Subtract) && value_of(b) == 0) return a;
  if ((op == Op::Multiply || op == Op::Divide || op == Op::CeilDivide) && value_of(b) == 1) return a;
  if ((op == Op::Add && value_of(a) == 0) || (op == Op::Multiply && value_of(a) == 1)) return b;
  return intern({0, a, b, c, op}, known);
}

std::optional<Outcome> Program::fold(Op op, NodeId a, NodeId b) const {
  // An operand that is unknown goes in as a fault, which comes out only if the result depends on it.
  constexpr Outcome kUnknown{0, Fault::kOmitted};
  const bool divides = op == Op::Divide || op == Op::Modulo || op == Op::CeilDivide || op == Op::FloatDivide;
  if (divides && value_of(b) == 0) return Outcome{0, Fault::kDivisionByZero};
  const Outcome outcome = apply(op, known_[a].value_or(kUnknown), known_[b].value_or(kUnknown), kUnknown);
  if (outcome.fault == kUnknown.fault) return std::nullopt;
  return outcome;
}

std::optional<int64_t> Program::value_of(NodeId node) const {
  if (nodes_[node].op() != Op::Constant) return std::nullopt;
  return nodes_[node].value();
}

NodeId Program::intern(const Node& node, std::optional<Outcome> known) {
  const auto [found, added] =
      index_.try_emplace({node.op(), node.value(), node.a(), node.b(), node.c()}, static_cast<NodeId>(nodes_.size()));
  if (added) {
    nodes_.push_back(node);
    known_.push_back(known);
  }
  return found->second;
}

std::vector<NodeId> Program::import(std::span<const Node> steps) {
  std::vector<NodeId> numbers;
  for (const Node& written : steps) {
    const Node node = with_operands_changed(written, [&](NodeId operand) { return numbers[operand]; });
    numbers.push_back(node_operand_count(node.op()) == 0 ? leaf(node.op(), node.a(), node.value())
                                                         : step(node.op(), node.a(), node.b(), node.c()));
  }
  return numbers;
}

std::vector<NodeId> Program::keep(std::vector<bool> used, std::vector<Node>& kept) const {
  const auto mark = [&](NodeId node) {
    used[node] = true;
    return node;
  };
  for (size_t i = used.size(); i-- > 0;) {
    if (used[i]) with_operands_changed(nodes_[i], mark);
  }
  std::vector<NodeId> numbers(used.size());
  for (size_t i = 0; i < used.size(); ++i) {
    if (!used[i]) continue;
    numbers[i] = static_cast<NodeId>(kept.size());
    kept.push_back(with_operands_changed(nodes_[i], [&](NodeId node) { return numbers[node]; }));
  }
  return numbers;
}

std::vector<Node> Program::extract(NodeId root) const {
  std::vector<bool> used(root + 1);
  used.back() = true;
  std::vector<Node> kept;
  keep(std::move(used), kept);
  return kept;
}

std::set<int64_t> Program::leaves(NodeId root, Op op) const {
  std::set<int64_t> values;
  if (index_.lower_bound({op, INT64_MIN, 0, 0, 0}) == index_.upper_bound({op, INT64_MAX, 0, 0, 0})) return values;
  for (const Node& node : extract(root)) {
    if (node.op() == op) values.insert(node.value());
  }
  return values;
}

std::vector<Node> Program::equations(std::span<const Expr> conditions, const std::set<Op>& joints) const {
  std::set<NodeId> pending;
  for (const Expr& condition : conditions) pending.insert(condition.node);
  std::vector<Node> found;
  // Operands have lower ids than their node, so taking the highest first visits each once.
  while (!pending.empty()) {
    const Node& node = nodes_[pending.extract(std::prev(pending.end())).value()];
    if (joints.contains(node.op())) pending.insert({node.a(), node.b()});
    if (node.op() == Op::Equal) found.push_back(node);
  }
  return found;
}

void Program::install(Variant& variant) const {
  std::vector<bool> used(nodes_.size());
  change_references(variant, [&](NodeId node) {
    used[node] = true;
    return node;
  });
  const std::vector<NodeId> numbers = keep(std::move(used), variant.program);
  change_references(variant, [&](NodeId node) { return numbers[node]; });
}

}  // namespace crosswarp
