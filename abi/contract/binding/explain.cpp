#include "abi/contract/binding/explain.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "abi/base/format.h"
#include "abi/contract/binding/arguments.h"

namespace crosswarp {
namespace {

// Where `name` stands in `text` as a whole term: `n` is not in `min` or `x.n`, nor `x` in `x.size`.
size_t find_term(std::string_view text, std::string_view name) {
  const auto continues = [&](size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_' || text[at] == '.');
  };
  size_t at = text.find(name);
  while (at != std::string_view::npos && (continues(at - 1) || continues(at + name.size())))
    at = text.find(name, at + 1);
  return at;
}

std::string explain_outcome(std::string_view text, const Node& node, Outcome outcome) {
  if (!outcome.ok()) return formatted("{} {}", text, describe(outcome.fault));
  return info(node.op()).gives_float ? formatted("{} = {}", text, to_real(outcome.value))
                                     : formatted("{} = {}", text, outcome.value);
}

}  // namespace

std::string describe_shape(const Operand& tensor) { return describe_axes(tensor.shape, tensor.rank); }

std::string describe_strides(const Operand& tensor) {
  std::array<int64_t, kMaxRank> strides{};
  for (int32_t axis = 0; axis < tensor.rank; ++axis) {
    strides[axis] = tensor.strides != nullptr ? tensor.strides[axis] : stride_of(tensor, axis).value;
  }
  return describe_axes(strides.data(), tensor.rank);
}

std::string explain_names(const Promise& promise, const Outcome* outcomes, std::string_view text) {
  std::map<size_t, std::string> by_position;
  for (const Name& name : promise.names) {
    const size_t at = find_term(text, name.name);
    if (at == std::string_view::npos) continue;
    const Outcome outcome = outcomes[name.node];
    const bool has_origin = outcome.ok() && !name.origin.empty() && name.origin != name.name;
    by_position.emplace(at, explain_outcome(name.name, promise.program[name.node], outcome) +
                                (has_origin ? " (from " + name.origin + ")" : ""));
  }
  return joined(by_position, ", ", [](const auto& entry) { return entry.second; });
}

std::string explain_value(const Promise& promise, const Outcome* outcomes, NodeId node, std::string_view text) {
  std::string names = explain_names(promise, outcomes, text);
  if (std::ranges::count(promise.names, text, &Name::name) > 0) return names;
  if (text == std::to_string(outcomes[node].value)) return std::string(text);
  return explain_outcome(text, promise.program[node], outcomes[node]) + (names.empty() ? "" : ", where " + names);
}

std::string describe_range(DType dtype) {
  return formatted("{}, which holds {} to {}", name_of(dtype), range_of(dtype).min, range_of(dtype).max);
}

std::string describe_scalar(const cw_arg& value) {
  if (value.kind == CW_ARG_FLOAT) return formatted("{}", value.value.f);
  return value.kind == CW_ARG_UINT ? std::to_string(value.value.u) : std::to_string(value.value.i);
}

Error combine_reasons(const Kernel& kernel, std::span<const Error> reasons) {
  Error all = *std::ranges::find_if(reasons, [](const Error& reason) { return !reason.message.empty(); });
  const auto same_message = [&](const Error& reason) {
    return reason.message.empty() || reason.message == all.message;
  };
  if (std::ranges::all_of(reasons, same_message)) return all;

  all.message = "no variant accepts this call";
  std::string_view heading;
  std::set<std::string> lines;
  for (size_t i = 0; i < reasons.size(); ++i) {
    const Variant& variant = kernel.variants[i];
    if (reasons[i].message.empty()) continue;
    if (variant.signature != heading) {
      heading = variant.signature;
      all.message += formatted("\n  {}", heading);
      lines.clear();
    }
    const std::string line =
        formatted("\n    {}{}{}", variant.label, variant.label.empty() ? "" : ": ", reasons[i].message);
    if (lines.insert(line).second) all.message += line;
    // A variant that got past its contract says more about the call than one that did not.
    if (all.code == Code::kContract) all.code = reasons[i].code;
    if (all.argument != reasons[i].argument) all.argument.clear();
  }
  return all;
}

}  // namespace crosswarp
