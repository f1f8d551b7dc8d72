#include "frontends/build/configurations.h"

#include <algorithm>
#include <set>

namespace crosswarp {
namespace {

bool sets_itself(const Contract& contract, const std::string& name) {
  const auto passes_another = [&](const EntryArgument& it) { return it.keyword == name && it.text != name; };
  return contract.signature.index_of(name) || std::ranges::count(contract.lets, name, &Let::name) > 0 ||
         find_key(contract.settings.options, name) != nullptr ||
         std::ranges::any_of(contract.entry.arguments, passes_another);
}

// TOML and Python both write a flag as either.
Constant as_number(const Constant& value) {
  const auto* flag = std::get_if<bool>(&value);
  return flag != nullptr ? Constant(int64_t{*flag ? 1 : 0}) : value;
}

const Expression* literal_divisor(const Expression& value) {
  const bool divides = value.kind == Expression::Kind::kApply && (value.op == Op::CeilDivide || value.op == Op::Divide);
  if (divides && value.operands.back().kind == Expression::Kind::kInteger) return &value.operands.back();
  for (const Expression& operand : value.operands) {
    if (const Expression* found = literal_divisor(operand)) return found;
  }
  return nullptr;
}

}  // namespace

void check_grid_suits(const Contract& contract, std::span<const Row> rows) {
  for (const NamedConstant& named : rows.front()) {
    const auto differs = [&](const Row& row) {
      const Constant* other = find_constant(row, named.name);
      return other != nullptr && *other != named.value;
    };
    const bool is_option = named.name == "num_warps" || named.name == "num_stages" || named.name == "maxnreg";
    if (is_option || !std::holds_alternative<int64_t>(named.value) || std::ranges::none_of(rows, differs)) continue;
    for (const Expression& size : contract.grid) {
      if (const Expression* divisor = literal_divisor(size)) {
        fail_at(size.where,
                "{}: the grid divides by {}, but @triton.autotune chooses {}, which the contract never names: use it "
                "in the grid, give it a value in `constants`, or say in `requires` which values the grid is right for",
                contract.signature.name, divisor->integer, named.name);
      }
    }
  }
}

std::vector<Row> configured_rows(const Contract& contract, const Row& row,
                                 std::span<const Configuration> configurations) {
  std::vector<Row> rows;
  std::set<std::string> labels;
  for (const Configuration& configuration : configurations) {
    Row made = row;
    bool agrees = true;
    for (const auto& [name, value] : configuration) {
      if (const Constant* own = find_constant(row, name)) {
        agrees = agrees && as_number(*own) == as_number(value);
      } else if (!sets_itself(contract, name)) {
        made.push_back({name, contract.entry.where, value});
      }
    }
    if (agrees && labels.insert(label_of(made)).second) rows.push_back(std::move(made));
  }
  if (rows.empty()) rows.push_back(row);
  return rows;
}

}  // namespace crosswarp
