// Builds a variant's program, in which every node comes after its operands. One thread uses a Program.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "abi/contract/evaluate.h"
#include "abi/contract/model.h"

namespace crosswarp {

// A variant's program as it is built. Equal steps are one node, and what is known now is worked out now.
class Program {
 public:
  NodeId constant(int64_t value) { return leaf(Op::Constant, 0, value); }
  // A step that has no nodes for operands.
  NodeId leaf(Op op, uint16_t parameter = 0, int64_t value = 0);
  NodeId step(Op op, NodeId a, NodeId b = 0, NodeId c = 0);

  const Node& operator[](NodeId node) const { return nodes_[node]; }
  size_t size() const { return nodes_.size(); }
  std::optional<int64_t> value_of(NodeId node) const;
  // The fault that a node has at every launch, if any.
  Fault fault_of(NodeId node) const { return known_[node] ? known_[node]->fault : Fault::kNone; }

  // Adds the steps of another program, and gives the node that each of them has become.
  std::vector<NodeId> import(std::span<const Node> steps);
  // The steps that `root` needs, as a program that ends with it.
  std::vector<Node> extract(NodeId root) const;
  // The `value` of each node with that op which `root` needs.
  std::set<int64_t> leaves(NodeId root, Op op) const;
  // The `==` nodes that `conditions` reach through operations among `joints`, such as And.
  std::vector<Node> equations(std::span<const Expr> conditions, const std::set<Op>& joints) const;
  // Gives `variant` the nodes that it uses, and renumbers its references to them.
  void install(Variant& variant) const;

 private:
  NodeId intern(const Node& node, std::optional<Outcome> known);
  // Appends the `used` nodes and their operands to `kept`, and gives their new numbers.
  std::vector<NodeId> keep(std::vector<bool> used, std::vector<Node>& kept) const;
  std::optional<Outcome> fold(Op op, NodeId a, NodeId b) const;

  std::vector<Node> nodes_;
  std::vector<std::optional<Outcome>> known_;
  std::map<std::tuple<Op, int64_t, NodeId, NodeId, NodeId>, NodeId> index_;
};

}  // namespace crosswarp
