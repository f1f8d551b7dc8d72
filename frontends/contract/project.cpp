#include "frontends/contract/project.h"

#include <algorithm>
#include <map>

#include "abi/base/limits.h"
#include "abi/base/names.h"
#include "frontends/contract/common_keys.h"
#include "frontends/contract/keys.h"
#include "frontends/contract/refusal.h"
#include "frontends/contract/rows.h"
#include "frontends/contract/toml.h"

namespace crosswarp {
namespace {

constexpr size_t kMaxProjectVariants = 16384;

const Value& required_key(const Value& table, std::string_view what, std::string_view key) {
  const Value* value = find_key(as_table(table, what), key);
  if (value == nullptr) refuse(table.where, "{} needs a `{}`", what, key);
  return *value;
}

Settings read_package(const Value& package, Project& project) {
  const Value::Table& table = as_table(package, "[package]");
  check_keys(table, {"name", "version", "targets", "ptx"});
  const Value& name = required_key(package, "[package]", "name");
  project.name = as_string(name, "`name`");
  if (!is_package_name(project.name)) {
    refuse(name.where, "`{}` cannot name a package: use a-z, 0-9, `_` and `-`, and start with a letter", project.name);
  }
  const Value& version = required_key(package, "[package]", "version");
  project.version = as_string(version, "`version`");
  if (!is_version(project.version))
    refuse(version.where, "`{}` is no semantic version, such as 1.0.0", project.version);
  return parse_settings(table, {.targets = {{75}, {80}, {90}, {100}, {120}}, .has_default_targets = true});
}

// A table with only `source` and settings has no contract of its own.
Listing read_listing(const Value& kernel, const Settings& inherited) {
  Listing listing{.table = kernel.where};
  Value::Table keys = as_table(kernel, "[[kernel]]");
  std::erase_if(keys, [](const Value::Member& member) { return member.key == "source"; });
  const auto is_setting = [](const std::string& key) {
    return key == "targets" || key == "options" || key == "link" || key == "ptx";
  };
  if (std::ranges::all_of(keys, is_setting, &Value::Member::key)) {
    listing.settings = parse_settings(keys, inherited);
  } else {
    listing.contract = parse_contract({std::move(keys), kernel.where}, inherited);
  }
  const Value& source = required_key(kernel, "[[kernel]]", "source");
  listing.source = as_string(source, "`source`");
  listing.where = source.where;
  if (listing.source.empty() || listing.source.find('\0') != std::string::npos) {
    refuse(source.where, "`source` must be the path of a file or a folder");
  }
  return listing;
}

void add_to_total(const Value& kernels, std::string_view what, size_t& total) {
  for (const Value& kernel : one_or_many(kernels)) {
    const Value::Table& keys = as_table(kernel, what);
    total += count_rows(find_key(keys, "types"), find_key(keys, "constants"));
    if (total > kMaxProjectVariants) {
      refuse(kernel.where, "this brings the file to {} variants, but the limit is {}", total, kMaxProjectVariants);
    }
  }
}

// Too many variants are refused here, before any is compiled.
std::vector<Listing> read_listings(const Value& kernels, const Settings& inherited) {
  std::vector<Listing> listings;
  std::map<std::string, size_t> variants;
  for (const Value& kernel : one_or_many(kernels)) {
    const std::optional<Contract>& contract = listings.emplace_back(read_listing(kernel, inherited)).contract;
    if (!contract) continue;
    const std::string& name = contract->signature.name;
    if (const size_t count = variants[name] += contract->rows.size(); count > kMaxRows) {
      refuse(kernel.where, "this brings {} to {} variants, but the limit is {}", name, count, kMaxRows);
    }
  }
  return listings;
}

}  // namespace

Project parse_project(std::string_view text) {
  const Location file{std::string(kProjectFile)};
  const Value document = parse_toml(text, file.file);
  const auto& table = std::get<Value::Table>(document.data);
  check_keys(table, {"package", "common", "kernel", "operator"});
  const Value* package = find_key(table, "package");
  if (package == nullptr) refuse(file, "it needs a [package], with a `name` and a `version`");
  Project project;
  project.settings = read_package(*package, project);
  const auto tables_of = [&](std::string_view key) {
    const Value* tables = find_key(table, key);
    return with_common_keys(tables != nullptr ? *tables : Value{Value::List()}, find_key(table, "common"));
  };
  const Value kernels = tables_of("kernel");
  const Value operators = tables_of("operator");
  size_t total = 0;
  add_to_total(kernels, "[[kernel]]", total);
  add_to_total(operators, "[[operator]]", total);
  project.listings = read_listings(kernels, project.settings);
  for (const Value& keys : one_or_many(operators)) project.operators.emplace_back(keys.where, parse_operator(keys));
  if (project.listings.empty() && project.operators.empty())
    refuse(file, "it needs at least one [[kernel]] or [[operator]]");
  return project;
}

}  // namespace crosswarp
