#include "abi/contract/evaluate.h"

namespace crosswarp {

Outcome stride_of(const Operand& tensor, int32_t axis) {
  Integers domain;
  return stride_of(domain, tensor, axis);
}

Outcome apply(Op op, Outcome a, Outcome b, Outcome c) {
  Integers domain;
  return combine_steps(domain, op, [&] { return a; }, [&] { return b; }, [&] { return c; });
}

[[gnu::hot, gnu::flatten]] void evaluate(std::span<const Node> program, const Inputs& inputs,
                                         const Surroundings& around, Outcome* outcomes) {
  Integers domain{around};
  Outcome* next = outcomes;
  for (const Node& node : program)
    *next++ = evaluate_node(domain, inputs, node, [&](NodeId id) { return outcomes[id]; });
}

}  // namespace crosswarp
