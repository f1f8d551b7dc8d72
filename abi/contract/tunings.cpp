#include "abi/contract/tunings.h"

#include <algorithm>
#include <set>

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "abi/contract/operations.h"
#include "abi/contract/require.h"

namespace crosswarp {
namespace {

// Whether nodes of two programs are the same expression.
class SameTree {
 public:
  SameTree(const Variant& first, const Variant& second) : first_(first.program), second_(second.program) {}

  bool operator()(NodeId left, NodeId right) {
    if (same_.contains({left, right})) return true;
    const Node& a = first_[left];
    const Node& b = second_[right];
    const int count = node_operand_count(a.op());
    const bool is_same = count == 0 ? a == b
                                    : a.op() == b.op() && (*this)(a.a(), b.a()) &&
                                          (count < 2 || (*this)(a.b(), b.b())) && (count < 3 || (*this)(a.c(), b.c()));
    if (is_same) same_.emplace(left, right);
    return is_same;
  }

 private:
  std::span<const Node> first_;
  std::span<const Node> second_;
  std::set<std::pair<NodeId, NodeId>> same_;
};

bool can_stand_in(const Kernel& kernel, const Variant& first, const Variant& second) {
  if (first.overload == 0 || first.overload != second.overload) return false;
  SameTree is_same(first, second);
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Argument& a = first.arguments[i];
    const Argument& b = second.arguments[i];
    if (a.dtype != b.dtype || a.batch != b.batch || a.dims.size() != b.dims.size()) return false;
    if (kernel.parameters[i].mode == Mode::Out &&
        !std::ranges::equal(a.dims, b.dims, std::ref(is_same), &Expr::node, &Expr::node)) {
      return false;
    }
  }
  return true;
}

bool is_measure(const Kernel& kernel, const Variant& variant, const Node& node) {
  if (node.op() == Op::Batch) return true;
  if (node.a() >= kernel.parameters.size()) return false;
  if (is_tensor(kernel.parameters[node.a()])) return node.op() == Op::Shape;
  return node.op() == Op::Scalar && is_integer(variant.arguments[node.a()].dtype);
}

}  // namespace

Tuning tuning_around(const Kernel& kernel, size_t variant) {
  Tuning tuning;
  for (size_t i = 0; i < kernel.variants.size(); ++i) {
    if (i == variant || can_stand_in(kernel, kernel.variants[variant], kernel.variants[i]))
      tuning.variants.push_back(static_cast<uint16_t>(i));
  }
  const Variant& first = kernel.variants[tuning.variants.front()];
  const auto add = [&](const std::string& name, const Node& node) {
    const bool is_new = std::ranges::count(tuning.measures, node) == 0 && tuning.measures.size() < kMaxMeasures;
    if (!is_new || !is_measure(kernel, first, node)) return;
    tuning.measures.push_back(node);
    tuning.names.push_back(name);
  };
  for (size_t i = 0; i < first.arguments.size(); ++i) {
    if (first.arguments[i].batch) add("batch", {0, 0, 0, 0, Op::Batch});
    for (const Expr& dim : first.arguments[i].dims) add(dim.text, first.program[dim.node]);
    add(kernel.parameters[i].name, {0, static_cast<uint16_t>(i), 0, 0, Op::Scalar});
  }
  return tuning;
}

void validate_tuning(const Kernel& kernel, const Tuning& tuning) {
  using namespace validation;
  const std::vector<uint16_t>& variants = tuning.variants;
  require(!variants.empty() && variants.back() < kernel.variants.size() &&
              std::ranges::adjacent_find(variants, std::greater_equal()) == variants.end(),
          "its variants are not the kernel's, in order");
  const Variant& first = kernel.variants[variants.front()];
  for (const uint16_t variant : variants) {
    require(can_stand_in(kernel, first, kernel.variants[variant]), "variant {} cannot stand in for variant {}", variant,
            variants.front());
  }
  require_count("measures", tuning.measures.size(), 0, kMaxMeasures);
  require_count("names", tuning.names.size(), tuning.measures.size(), tuning.measures.size());
  each("measures", tuning.measures,
       [&](const Node& node, size_t) { require(is_measure(kernel, first, node), "it is no size or integer scalar"); });
  require_count("timings", tuning.timings.size(), 0, kMaxTimings);
  each("timings", tuning.timings, [&](const Timing& timing, size_t) {
    require_count("sizes", timing.sizes.size(), tuning.measures.size(), tuning.measures.size());
    require_count("variants", timing.ranking.size(), 1, variants.size());
    for (const uint16_t variant : timing.ranking)
      require(std::ranges::binary_search(variants, variant), "it ranks variant {}, which is not among them", variant);
  });
}

}  // namespace crosswarp
