#include "abi/contract/rival_outputs.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "abi/contract/operations.h"

namespace crosswarp {
namespace {

using Key = std::vector<int64_t>;

// Gives equal expressions equal numbers, whichever programs they are in.
class Numbering {
 public:
  Key outputs_of(const Kernel& kernel, const Variant& variant) {
    Key numbers;
    for (const Node& node : variant.program) {
      Key key{static_cast<int64_t>(node.op()), node.value()};
      if (reads_parameter(node.op())) key.push_back(node.a());
      if (node.op() == Op::FloatScalar) key.push_back(static_cast<int64_t>(variant.arguments[node.a()].dtype));
      const std::array operands{node.a(), node.b(), node.c()};
      for (int i = 0; i < node_operand_count(node.op()); ++i) key.push_back(numbers[operands.at(i)]);
      numbers.push_back(known_.try_emplace(key, std::ssize(known_)).first->second);
    }
    Key outputs;
    for (size_t i = 0; i < kernel.parameters.size(); ++i) {
      if (kernel.parameters[i].mode != Mode::Out) continue;
      const Argument& output = variant.arguments[i];
      outputs.insert(outputs.end(),
                     {static_cast<int64_t>(output.dtype), output.batch ? 1 : 0, std::ssize(output.dims)});
      for (const Expr& dim : output.dims) outputs.push_back(numbers[dim.node]);
    }
    return outputs;
  }

 private:
  std::map<Key, int64_t> known_;
};

bool is_required_input(const Parameter& parameter) {
  return is_tensor(parameter) && parameter.mode != Mode::Out && !parameter.optional;
}

// Variants that differ in these share no call.
std::vector<DType> required_dtypes(const Kernel& kernel, const Variant& variant) {
  std::vector<DType> dtypes;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    if (is_required_input(kernel.parameters[i])) dtypes.push_back(variant.arguments[i].dtype);
  }
  return dtypes;
}

// Nor do those that differ in a size which each of them fixes. Axes are counted from the last, because of `...`.
std::map<Key, std::vector<const Variant*>> by_fixed_sizes(const Kernel& kernel,
                                                          std::span<const Variant* const> variants) {
  std::vector<Key> keys(variants.size());
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    for (size_t back = 1; is_required_input(kernel.parameters[i]) && back <= variants[0]->arguments[i].dims.size();
         ++back) {
      const auto size_in = [&](const Variant* it) -> std::optional<int64_t> {
        const std::vector<Expr>& dims = it->arguments[i].dims;
        if (back > dims.size() || it->program[dims[dims.size() - back].node].op() != Op::Constant) return std::nullopt;
        return it->program[dims[dims.size() - back].node].value();
      };
      if (!std::ranges::all_of(variants, [&](const Variant* it) { return size_in(it).has_value(); })) continue;
      for (size_t k = 0; k < variants.size(); ++k) keys[k].push_back(size_in(variants[k]).value_or(0));
    }
  }
  std::map<Key, std::vector<const Variant*>> groups;
  for (size_t k = 0; k < variants.size(); ++k) groups[keys[k]].push_back(variants[k]);
  return groups;
}

}  // namespace

std::set<const Variant*> with_rival_outputs(const Kernel& kernel, std::span<const Variant* const> variants) {
  std::map<std::vector<DType>, std::vector<const Variant*>> by_dtypes;
  for (const Variant* variant : variants) by_dtypes[required_dtypes(kernel, *variant)].push_back(variant);
  Numbering numbering;
  std::set<const Variant*> found;
  for (const auto& [dtypes, alike] : by_dtypes) {
    for (const auto& [sizes, group] : by_fixed_sizes(kernel, alike)) {
      std::set<Key> outputs;
      for (const Variant* variant : group) outputs.insert(numbering.outputs_of(kernel, *variant));
      if (outputs.size() > 1) found.insert(group.begin(), group.end());
    }
  }
  return found;
}

}  // namespace crosswarp
