// The evaluator's domain for a caller's symbolic sizes, such as a tracing compiler's. See evaluator.h.
//
// Numbers are folded here, and arithmetic on a symbol is the caller's. A comparison asks the caller to decide it, which
// makes a tracer guard its code, so evaluate only the nodes that are needed. It belongs to one call of cw_infer.
#pragma once

#include <crosswarp/crosswarp.h>

#include <functional>

#include "abi/contract/evaluate.h"

namespace crosswarp {

// Its functions throw if the caller's callback fails.
class Symbols {
 public:
  using Number = cw_dim;

  struct Value {
    cw_dim dim{};
    Fault fault = Fault::kNone;
  };

  // It refers to `options`. `around` is called only if a contract reads a property of the device.
  Symbols(const cw_infer_options& options, std::function<Surroundings()> around)
      : options_(options), around_(std::move(around)) {}

  static Value of(cw_dim dim) { return {dim}; }
  static Value scalar(cw_dim dim) { return {dim}; }
  static Value constant(int64_t number) { return {{number}}; }
  static Value fault(Fault fault) { return {{}, fault}; }
  Surroundings surroundings() const { return around_(); }
  Value surrounding(const Node& node) const { return constant(around_().read(node)); }
  Value apply(Op op, Value a, Value b) const;
  Value product(std::span<const cw_dim> sizes) const;
  bool holds(Value truth) const { return truth.fault == Fault::kNone && !is(CW_SYMBOL_EQUAL, truth.dim, {}); }

  Value choose(Value truth, auto then, auto otherwise) const {
    if (truth.fault != Fault::kNone) return truth;
    return holds(truth) ? then() : otherwise();
  }

  // `relation` is CW_SYMBOL_LESS, CW_SYMBOL_EQUAL or CW_SYMBOL_SAME.
  bool is(uint32_t relation, cw_dim a, cw_dim b) const;
  // Its value in this call.
  int64_t number(cw_dim dim) const { return dim.symbol == nullptr ? dim.value : ask(CW_SYMBOL_VALUE, dim, {}).value; }

 private:
  cw_dim ask(uint32_t question, cw_dim a, cw_dim b) const;
  Value divide(Op op, Value a, Value b) const;

  const cw_infer_options& options_;
  std::function<Surroundings()> around_;
};

}  // namespace crosswarp
