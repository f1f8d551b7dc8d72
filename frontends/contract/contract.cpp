#include "frontends/contract/contract.h"

#include <algorithm>
#include <map>

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "abi/base/names.h"
#include "frontends/contract/keys.h"
#include "frontends/contract/partition.h"
#include "frontends/contract/refusal.h"
#include "frontends/contract/targets.h"

namespace crosswarp {
namespace {

void check_contract_keys(const Value::Table& table) {
  for (const auto& [key, where, value] : table) {
    if (key == "source") refuse(where, "a contract that is written in its source has no `source`");
    if (key == "steps" || key == "temporaries") refuse(where, "`{}` belongs in an [[operator]]", key);
  }
  check_keys(table, {"source",  "signature", "entry",       "let",      "block",   "grid",     "threads", "partition",
                     "shared",  "cluster",   "cooperative", "requires", "inplace", "globals",  "types",   "constants",
                     "targets", "options",   "link",        "check",    "private", "backward", "ptx"});
}

// `noun` is what the key's value has `count` of.
void check_at_most(size_t most, size_t count, std::string_view noun, std::string_view key, const Value& value) {
  if (count > most) refuse(value.where, "{} has {} {}, but the limit is {}", key, count, noun, most);
}

std::vector<Expression> read_expressions(const Value& value, std::string_view key, size_t most) {
  const std::span<const Value> items = one_or_many(value);
  check_at_most(most, items.size(), "items", key, value);
  std::vector<Expression> expressions;
  for (const Value& item : items) expressions.push_back(parse_expression(item, key));
  return expressions;
}

std::vector<Expression> read_extent(const Value& value, std::string_view key) {
  std::vector<Expression> extent = read_expressions(value, key, 3);
  if (extent.empty()) refuse(value.where, "{} is empty, but it takes one to three expressions", key);
  return extent;
}

void read_grid(const Value::Table& table, Contract& contract) {
  const Value* grid = find_key(table, "grid");
  const Value* threads = find_key(table, "threads");
  if (grid != nullptr && threads != nullptr) refuse(threads->where, "it has both `grid` and `threads`; keep one");
  if (const Value* partition = find_key(table, "partition")) {
    if (grid != nullptr || threads != nullptr) {
      refuse(partition->where, "it has both `{}` and `partition`; keep one", grid != nullptr ? "grid" : "threads");
    }
    contract.partition = parse_partition(*partition, contract.signature);
    return;
  }
  if (grid == nullptr && threads == nullptr) {
    refuse(contract.signature.where, "it needs `grid`, `threads` or `partition`");
  }
  contract.grid_counts_threads = threads != nullptr;
  contract.grid = threads != nullptr ? read_extent(*threads, "`threads`") : read_extent(*grid, "`grid`");
}

std::vector<Let> read_lets(const Value& value) {
  const Value::Table& table = as_table(value, "`let`");
  check_at_most(kMaxNodes, table.size(), "names", "`let`", value);
  std::vector<Let> lets;
  for (const auto& [name, where, expression] : table) lets.push_back({name, where, parse_expression(expression, name)});
  return lets;
}

std::vector<Domain> read_domains(const Value& value) {
  const Value::Table& table = as_table(value, "`check`");
  check_at_most(kMaxNodes, table.size(), "names", "`check`", value);
  std::vector<Domain> domains;
  for (const auto& [name, where, values] : table) {
    if (!is_identifier(name)) refuse(where, "`check` names `{}`, which is no parameter or symbol", name);
    domains.push_back(parse_domain(name, values));
  }
  return domains;
}

// One pair of `inplace`: two tensors that may be the same memory, of which at least one is written.
Pair read_inplace_pair(const Value& value, const Signature& signature) {
  const auto* names = std::get_if<Value::List>(&value.data);
  if (names == nullptr || names->size() != 2) refuse(value.where, R"(`inplace` takes pairs, as in [["x", "y"]])");
  const auto tensor = [&](const Value& item) {
    const std::string& name = as_string(item, "a name in `inplace`");
    const auto index = signature.index_of(name);
    if (!index || !is_tensor(signature.parameters[*index])) {
      refuse(item.where, "`inplace` names {}, which is no tensor of the signature", name);
    }
    return *index;
  };
  const Pair pair{tensor(names->front()), tensor(names->back())};
  const Declaration& first = signature.parameters[pair.first()];
  const Declaration& second = signature.parameters[pair.second()];
  if (&first == &second) refuse(value.where, "`inplace` pairs {} with itself", first.name);
  if (!is_written(first.mode) && !is_written(second.mode)) {
    refuse(value.where, "`inplace` pairs {} with {}, but neither is written", first.name, second.name);
  }
  if (first.zeroed || second.zeroed) {
    refuse(value.where, "`inplace` pairs {} with {}, but one is `zeroed`, which would clear the other", first.name,
           second.name);
  }
  return pair;
}

Filling read_filling(const Value::Member& member, const Signature& signature) {
  const Value key{member.key, member.where};
  Scanner scanner(key, "a variable's name");
  const std::string variable = read_qualified_name(scanner, "a variable's name");
  scanner.expect_end();
  const std::string& name = as_string(member.value, "a value in `globals`");
  const auto index = signature.index_of(name);
  if (!index) refuse(member.value.where, "`globals` fills {} from {}, which is no parameter", variable, name);
  const Declaration& source = signature.parameters[*index];
  if (is_written(source.mode) || source.layout != Layout::Contiguous || source.optional) {
    refuse(member.value.where, "{} fills {}, so it must be a scalar, or a contiguous `in` tensor without `?`", name,
           variable);
  }
  return {variable, member.where, *index};
}

std::vector<Link> read_links(const Value& value) {
  constexpr size_t kMaxLinks = 64;
  const std::span<const Value> items = one_or_many(value);
  check_at_most(kMaxLinks, items.size(), "items", "`link`", value);
  std::vector<Link> links;
  for (const Value& item : items) {
    const std::string& source = as_string(item, "a source in `link`");
    if (source.empty() || source.find('\0') != std::string::npos) {
      refuse(item.where, "`link` takes the paths of files or folders");
    }
    links.push_back({source, item.where});
  }
  return links;
}

void read_launch_keys(const Value::Table& table, Contract& contract) {
  if (const Value* value = find_key(table, "block")) contract.block = read_extent(*value, "`block`");
  if (const Value* value = find_key(table, "shared")) contract.shared = parse_expression(*value, "`shared`");
  if (const Value* value = find_key(table, "cluster")) contract.cluster = read_extent(*value, "`cluster`");
  if (const Value* value = find_key(table, "cooperative")) contract.cooperative = as_bool(*value, "`cooperative`");
  if (const Value* value = find_key(table, "globals")) {
    const Value::Table& globals = as_table(*value, "`globals`");
    check_at_most(kMaxSetups, globals.size(), "variables", "`globals`", *value);
    for (const Value::Member& member : globals) contract.globals.push_back(read_filling(member, contract.signature));
  }
}

// Parameters, lets, temporaries, counters, types and constants share one namespace.
void check_names(const Contract& contract) {
  std::map<std::string_view, std::string_view> roles;
  const auto define = [&](const std::string& name, const Location& where, std::string_view role) {
    if (!is_identifier(name)) refuse(where, "`{}` cannot name {}", name, role);
    const auto [earlier, added] = roles.emplace(name, role);
    if (!added) refuse(where, "{} cannot name {}: it is already {}", name, role, earlier->second);
  };
  for (const Declaration& parameter : contract.signature.parameters) roles.emplace(parameter.name, "a parameter");
  for (const Let& let : contract.lets) define(let.name, let.where, "a `let`");
  for (const Declaration& tensor : contract.temporaries) define(tensor.name, tensor.where, "a temporary");
  for (const WrittenStep& step : contract.steps) {
    const auto earlier = roles.find(step.name);
    if (step.kind == StepKind::For && (earlier == roles.end() || earlier->second != "a counter"))
      define(step.name, step.where, "a counter");
  }
  for (const DTypeInfo& dtype : kDTypes) roles.emplace(dtype.name, "a dtype");
  const Row* checked = nullptr;
  for (const Row& row : contract.rows) {
    if (checked != nullptr && std::ranges::equal(row, *checked, {}, &NamedConstant::name, &NamedConstant::name))
      continue;
    checked = &row;
    for (const auto& [name, where, value, is_answer] : row) {
      define(name, where, std::holds_alternative<DType>(value) ? "a type" : "a constant");
    }
    for (const NamedConstant& constant : row) roles.erase(constant.name);
  }
}

// Those that kernels and operators share.
void read_keys(const Value::Table& table, Contract& contract) {
  if (const Value* value = find_key(table, "private")) contract.is_private = as_bool(*value, "`private`");
  if (const Value* value = find_key(table, "backward")) contract.backward = as_string(*value, "`backward`");
  if (const Value* value = find_key(table, "let")) contract.lets = read_lets(*value);
  if (const Value* value = find_key(table, "requires")) {
    contract.conditions = read_expressions(*value, "`requires`", kMaxNodes);
  }
  if (const Value* value = find_key(table, "inplace")) {
    for (const Value& pair : as_list(*value, "`inplace`")) {
      contract.inplace.push_back(read_inplace_pair(pair, contract.signature));
    }
  }
  if (const Value* value = find_key(table, "check")) contract.domains = read_domains(*value);
  contract.rows = parse_rows(find_key(table, "types"), find_key(table, "constants"));
}

}  // namespace

Settings parse_settings(const Value::Table& table, Settings inherited) {
  if (const Value* targets = find_key(table, "targets")) {
    inherited.targets = parse_targets(*targets);
    inherited.has_default_targets = false;
  }
  if (const Value* options = find_key(table, "options")) {
    const Value::Table& own = as_table(*options, "`options`");
    std::erase_if(inherited.options, [&](const Value::Member& option) { return find_key(own, option.key) != nullptr; });
    inherited.options.insert(inherited.options.end(), own.begin(), own.end());
  }
  if (const Value* ships = find_key(table, "ptx")) inherited.ships_ptx = as_bool(*ships, "`ptx`");
  if (const Value* links = find_key(table, "link")) inherited.links = read_links(*links);
  return inherited;
}

Contract parse_contract(const Value& value, const Settings& inherited) {
  const Value::Table& table = as_table(value, "a contract");
  const Value* signature = find_key(table, "signature");
  if (signature == nullptr) {
    check_contract_keys(table);
    refuse(value.where, "this kernel needs a `signature`");
  }
  Contract contract{.signature = parse_signature(*signature)};
  in_kernel(contract.signature.name, [&] {
    check_contract_keys(table);
    const Value* entry = find_key(table, "entry");
    contract.entry = entry != nullptr ? parse_entry(*entry, contract.signature) : implied_entry(contract.signature);
    read_grid(table, contract);
    read_launch_keys(table, contract);
    read_keys(table, contract);
    contract.settings = parse_settings(table, inherited);
    if (contract.settings.has_default_targets && !contract.cluster.empty())
      std::erase_if(contract.settings.targets, [](Target it) { return it.capability < kFirstWithClusters; });
    check_names(contract);
  });
  return contract;
}

Contract parse_operator(const Value& value) {
  const Value::Table& table = as_table(value, "[[operator]]");
  check_keys(table, {"signature", "steps", "temporaries", "let", "requires", "inplace", "types", "constants", "check",
                     "private", "backward"});
  const Value* signature = find_key(table, "signature");
  const Value* steps = find_key(table, "steps");
  if (signature == nullptr || steps == nullptr) refuse(value.where, "this operator needs a `signature` and `steps`");
  Contract contract{.signature = parse_signature(*signature)};
  in_kernel(contract.signature.name, [&] {
    contract.steps = parse_steps(*steps);
    if (const Value* list = find_key(table, "temporaries")) {
      check_at_most(kMaxTemporaries, one_or_many(*list).size(), "items", "`temporaries`", *list);
      for (const Value& item : one_or_many(*list)) contract.temporaries.push_back(parse_temporary(item));
    }
    read_keys(table, contract);
    check_names(contract);
  });
  return contract;
}

}  // namespace crosswarp
