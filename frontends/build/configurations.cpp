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

}  // namespace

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
