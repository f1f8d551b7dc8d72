#include "frontends/contract/check_settings.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "frontends/contract/domain.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

using calls::Setting;
using calls::Space;

constexpr int64_t kMaxStride = calls::kMaxHugeElements;

std::vector<int64_t> parse_integers(const std::string& text, const Location& where, int64_t least, int64_t most) {
  const Value value{text, where};
  Scanner scanner(value, "it");
  std::vector<int64_t> integers;
  while (scanner.peek().kind != Scanner::Kind::kEnd) {
    if (!integers.empty()) scanner.expect(",");
    const int64_t integer = integers.emplace_back(scanner.expect_integer());
    if (integer < least || integer > most) refuse(where, "it has {}, but takes {} to {}", integer, least, most);
  }
  if (integers.size() > kMaxRank) refuse(where, "it has {} axes, but the limit is {}", integers.size(), kMaxRank);
  return integers;
}

class Narrower {
 public:
  explicit Narrower(Space& space) : space_(space) {}

  // False if the variant has no such name.
  bool follow(const Setting& setting, bool from_contract) {
    const auto& [name, text] = setting;
    const Location where{formatted("{}: {}={}", space_.kernel.name, name, text)};
    if (name == calls::kBatchName) {
      if (!space_.batch_axes.empty()) fix_batch(text, where);
      return !space_.batch_axes.empty();
    }
    if (name.ends_with(".stride") || name.ends_with(".offset")) return follow_layout(setting, where);

    const std::optional<size_t> index = find_parameter(name);
    const bool names_tensor = index && is_tensor(space_.kernel.parameters[*index]);
    if (names_tensor && follow_view(*index, text, where)) return true;
    const std::optional<NodeId> node = find_name(name);
    if (!index && !node) return false;
    const Domain domain = parse_domain(name, {text, where});
    check_domain(domain, index ? space_.variant.arguments[*index].dtype : DType::I64, names_tensor);
    if (node) {
      const auto symbol = std::ranges::find(space_.symbols, name, &Space::Symbol::name);
      std::optional<size_t> knob;
      if (index || symbol != space_.symbols.end()) knob = index ? space_.slots[*index].value : symbol->knob;
      confine_integer(domain, *node, knob);
    } else {
      confine_elements(*index, domain, from_contract);
    }
    return true;
  }

 private:
  bool follow_layout(const Setting& setting, const Location& where) {
    const auto& [name, text] = setting;
    const std::string tensor = name.substr(0, name.rfind('.'));
    const std::optional<size_t> index = find_parameter(tensor);
    if (!index || !is_tensor(space_.kernel.parameters[*index])) return false;
    if (name.ends_with(".stride")) {
      space_.slots[*index].fixed_strides = parse_integers(text, where, -kMaxStride, kMaxStride);
      return true;
    }
    const std::vector<int64_t> offsets = parse_integers(text, where, 0, kMaxStride);
    if (offsets.size() != 1) refuse(where, "an offset is one number of elements");
    space_.slots[*index].fixed_offset = offsets.front();
    return true;
  }

  bool follow_view(size_t index, const std::string& text, const Location& where) {
    const Parameter& tensor = space_.kernel.parameters[index];
    if (text == "None") {
      if (!tensor.optional) refuse(where, "{} has no `?`, so it cannot be None", tensor.name);
      space_.knobs[space_.slots[index].absent].narrow(1, 1);
      return true;
    }
    const std::optional<size_t> other = find_parameter(text);
    if (!other || !is_tensor(space_.kernel.parameters[*other])) return false;
    const auto pairs_them = [&](const Space::Alias& alias) {
      return std::minmax(alias.source, alias.target) == std::minmax(index, *other);
    };
    const auto alias = std::ranges::find_if(space_.aliases, pairs_them);
    if (alias == space_.aliases.end()) refuse(where, "`inplace` does not pair {} with {}", tensor.name, text);
    space_.knobs[alias->knob].narrow(1, 1);
    return true;
  }

  void fix_batch(const std::string& text, const Location& where) {
    const std::vector<int64_t> axes = parse_integers(text, where, 0, calls::kMaxHugeElements);
    space_.knobs[space_.batch_rank].narrow(std::ssize(axes), std::ssize(axes));
    while (space_.batch_axes.size() < axes.size()) space_.batch_axes.push_back(space_.add_size());
    for (size_t i = 0; i < space_.batch_axes.size(); ++i) {
      const int64_t size = i < axes.size() ? axes[i] : 1;
      space_.knobs[space_.batch_axes[i]].narrow(size, size);
    }
  }

  void confine_integer(const Domain& domain, NodeId node, std::optional<size_t> knob) {
    if (knob && domain.low.kind == Expression::Kind::kInteger &&
        (!domain.high || domain.high->kind == Expression::Kind::kInteger)) {
      return space_.knobs[*knob].narrow(domain.low.integer,
                                        domain.high ? domain.high->integer - 1 : domain.low.integer);
    }
    const NodeId low = lower(domain.low);
    const NodeId holds = domain.high ? add_node(Op::And, add_node(Op::LessEqual, low, node),
                                                add_node(Op::Less, node, lower(*domain.high)))
                                     : add_node(Op::Equal, node, low);
    space_.conditions.push_back({.node = holds, .text = formatted("{}={}", domain.name, domain.text)});
  }

  // Those of a tensor, or the one value of a float scalar.
  void confine_elements(size_t index, const Domain& domain, bool from_contract) {
    const auto bound = [&](const Expression& written) {
      return written.kind == Expression::Kind::kFloat ? Space::Bound{.real = written.real}
                                                      : Space::Bound{.node = lower(written)};
    };
    const Space::Range& range = space_.slots[index].range.emplace(bound(domain.low), std::nullopt, domain.order,
                                                                  from_contract ? "" : domain.text);
    if (domain.high) space_.slots[index].range->high = bound(*domain.high);
    if (domain.exception) space_.slots[index].range->exception = bound(*domain.exception);
    const DType dtype = space_.variant.arguments[index].dtype;
    if (is_float(dtype) || dtype == DType::C64 || dtype == DType::C128) return;

    // The small floats are given as their bytes.
    const IntegerRange fits = range_of(is_integer(dtype) ? dtype : DType::U8);
    const auto constant = [&](int64_t value) { return add_node(Op::Constant, 0, 0, value); };
    const NodeId low = range.low.node;
    const NodeId last = range.high ? add_node(Op::Subtract, range.high->node, constant(1)) : low;
    const NodeId size = add_node(Op::Size, static_cast<NodeId>(index));
    const NodeId most = constant(static_cast<int64_t>(std::min<uint64_t>(fits.max, INT64_MAX)));
    NodeId holds =
        add_node(Op::And, add_node(Op::LessEqual, constant(fits.min), low), add_node(Op::LessEqual, last, most));
    holds = add_node(Op::And, holds, add_node(Op::LessEqual, low, last));
    if (range.exception) {
      holds = add_node(Op::And, holds,
                       add_node(Op::And, add_node(Op::LessEqual, constant(fits.min), range.exception->node),
                                add_node(Op::LessEqual, range.exception->node, most)));
    }
    if (range.order == calls::Order::kDistinct) {
      holds = add_node(Op::And, holds, add_node(Op::LessEqual, add_node(Op::Add, low, size), range.high->node));
    }
    space_.conditions.push_back(
        {.node = add_node(Op::Or, add_node(Op::Not, size), holds),
         .text = formatted("{}={}, for elements of {},", domain.name, domain.text, name_of(dtype))});
  }

  NodeId lower(const Expression& expression) {
    if (space_.program.size() > 16 * kMaxNodes)
      refuse(expression.where, "the settings take more than {} steps", 16 * kMaxNodes);
    if (expression.kind == Expression::Kind::kInteger) return add_node(Op::Constant, 0, 0, expression.integer);
    if (expression.kind == Expression::Kind::kApply && !involves_floats(expression.op)) {
      if (expression.operands.empty()) return add_node(expression.op);
      const NodeId a = lower(expression.operands.front());
      const auto operand = [&](size_t i) {
        return i < expression.operands.size() ? lower(expression.operands[i]) : NodeId{0};
      };
      const NodeId b = operand(1);
      const NodeId c = operand(2);
      space_.program.emplace_back(0, a, b, c, expression.op);
      return static_cast<NodeId>(space_.program.size() - 1);
    }
    const std::optional<size_t> tensor = find_parameter(expression.name);
    if (expression.kind == Expression::Kind::kTensor && tensor && is_tensor(space_.kernel.parameters[*tensor])) {
      return add_node(expression.op, static_cast<NodeId>(*tensor), 0, expression.integer);
    }
    if (const std::optional<NodeId> node = find_name(expression.text)) return *node;
    if (expression.text == "true" || expression.text == "false") {
      return add_node(Op::Constant, 0, 0, expression.text == "true" ? 1 : 0);
    }
    refuse(expression.where, "`{}` is no integer that the contract knows\n  {}", expression.text,
           space_.variant.signature);
  }

  std::optional<NodeId> find_name(const std::string& name) {
    if (const std::optional<size_t> index = find_parameter(name)) {
      if (is_tensor(space_.kernel.parameters[*index]) || !is_integer(space_.variant.arguments[*index].dtype))
        return std::nullopt;
      return add_node(Op::Scalar, static_cast<NodeId>(*index));
    }
    if (const auto found = std::ranges::find(space_.variant.names, name, &Name::name);
        found != space_.variant.names.end()) {
      return info(space_.program[found->node].op()).gives_float ? std::nullopt : std::optional(found->node);
    }
    return name == "batch" && !space_.batch_axes.empty() ? std::optional(add_node(Op::Batch)) : std::nullopt;
  }

  NodeId add_node(Op op, NodeId a = 0, NodeId b = 0, int64_t value = 0) {
    space_.program.emplace_back(value, a, b, 0, op);
    return static_cast<NodeId>(space_.program.size() - 1);
  }

  std::optional<size_t> find_parameter(std::string_view name) const {
    const std::vector<Parameter>& parameters = space_.kernel.parameters;
    const auto found = std::ranges::find(parameters, name, &Parameter::name);
    return found == parameters.end() ? std::nullopt : std::optional(found - parameters.begin());
  }

  Space& space_;
};

}  // namespace

void follow_settings(Space& space, std::span<const Setting> settings) {
  for (const Setting& setting : settings) {
    if (Narrower(space).follow(setting, false)) space.followed.push_back(setting.first);
  }
  for (const Hint& hint : space.variant.hints) {
    if (!hint.key.starts_with(kDomainHint)) continue;
    const std::string name = hint.key.substr(kDomainHint.size());
    if (std::ranges::count(space.followed, name) == 0) Narrower(space).follow({name, hint.value}, true);
  }
}

}  // namespace crosswarp
