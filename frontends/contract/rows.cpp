#include "frontends/contract/rows.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "frontends/contract/keys.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

constexpr size_t kMaxRowSize = 64;
constexpr size_t kMaxRowBytes = 4096;  // Of names and strings, which each variant has its own copy of.

using Read = Constant (*)(const Value&, const std::string& name);

Constant read_type(const Value& value, const std::string& name) {
  const std::string& text = as_string(value, name);
  if (const auto dtype = dtype_named(text)) return *dtype;
  refuse(value.where, "{} is `{}`, but the dtypes are {}", name, text,
         joined(kDTypes, ", ", [](const DTypeInfo& dtype) { return dtype.name; }));
}

Constant read_constant(const Value& value, const std::string& name) {
  return std::visit(
      [&]<class Type>(const Type& data) -> Constant {
        if constexpr (std::is_constructible_v<Constant, Type>) return data;
        refuse_type(value, name, "a number, a boolean or a string");
      },
      value.data);
}

void check_count(size_t count, const Location& where) {
  if (count > kMaxRows) refuse(where, "it has at least {} variants, but the limit is {}", count, kMaxRows);
}

size_t written_size(const NamedConstant& constant) {
  const auto* text = std::get_if<std::string>(&constant.value);
  return constant.name.size() + (text != nullptr ? text->size() : 0);
}

void check_size(const Row& row, const Location& where) {
  if (row.size() > kMaxRowSize) refuse(where, "it has more than {} types and constants", kMaxRowSize);
  size_t bytes = 0;
  for (const NamedConstant& constant : row) bytes += written_size(constant);
  if (bytes > kMaxRowBytes) {
    refuse(where, "a variant's types and constants take {} bytes, but the limit is {}", bytes, kMaxRowBytes);
  }
}

std::vector<Row> crossed(const std::vector<Row>& outer, const std::vector<Row>& inner, const Location& where) {
  check_count(outer.size() * inner.size(), where);
  std::vector<Row> rows;
  for (const Row& first : outer) {
    for (const Row& second : inner) {
      Row& row = rows.emplace_back(first);
      row.insert(row.end(), second.begin(), second.end());
      check_size(row, where);
    }
  }
  return rows;
}

// Every limit is checked before a row is made.
std::vector<Row> cross_product(const Value::Table& table, Read read) {
  std::vector<std::vector<NamedConstant>> columns;
  Row longest;
  size_t count = 1;
  for (const auto& [name, where, values] : table) {
    check_count(count *= one_or_many(values).size(), where);
    if (count == 0) refuse(values.where, "{} has no values", name);
    std::vector<NamedConstant>& column = columns.emplace_back();
    for (const Value& value : one_or_many(values)) {
      check_size({column.emplace_back(name, where, read(value, name))}, where);
    }
    longest.push_back(std::ranges::max(column, {}, written_size));
    check_size(longest, where);
  }
  std::vector<Row> rows(count);
  for (size_t i = 0; i < count; ++i) {
    rows[i].reserve(columns.size());
    size_t period = count;
    for (const auto& column : columns) rows[i].push_back(column[i / (period /= column.size()) % column.size()]);
  }
  return rows;
}

std::vector<Row> read_rows(const Value* value, std::string_view key, Read read) {
  if (value == nullptr) return std::vector<Row>(1);
  std::vector<Row> rows;
  for (const Value& item : one_or_many(*value)) {
    if (!std::holds_alternative<Value::Table>(item.data)) refuse_type(item, key, "a table or a list of tables");
    for (Row& row : cross_product(std::get<Value::Table>(item.data), read)) rows.push_back(std::move(row));
    check_count(rows.size(), item.where);
  }
  if (rows.empty()) refuse(value->where, "{} has no rows", key);
  return rows;
}

size_t count_of(const Value* value) {
  if (value == nullptr) return 1;
  size_t rows = 0;
  for (const Value& item : one_or_many(*value)) {
    const auto* table = std::get_if<Value::Table>(&item.data);
    if (table == nullptr) continue;
    size_t count = 1;
    for (const Value::Member& member : *table) count = std::min(count * one_or_many(member.value).size(), kMaxRows);
    rows += count;
  }
  return rows;
}

// A dtype is written as its name, and any other constant as it is.
std::string written_form(DType dtype) { return std::string(name_of(dtype)); }
auto written_form(auto constant) { return constant; }

}  // namespace

std::vector<Row> parse_rows(const Value* types, const Value* constants) {
  std::vector<Row> rows = read_rows(types, "`types`", read_type);
  if (constants == nullptr) return rows;
  return crossed(rows, read_rows(constants, "`constants`", read_constant), constants->where);
}

size_t count_rows(const Value* types, const Value* constants) {
  return std::min(count_of(types) * count_of(constants), kMaxRows);
}

const Constant* find_constant(const Row& row, std::string_view name) {
  const auto found = std::ranges::find(row, name, &NamedConstant::name);
  return found == row.end() ? nullptr : &found->value;
}

Value as_written(const Constant& constant, const Location& where) {
  return std::visit([&](const auto& it) { return Value{written_form(it), where}; }, constant);
}

std::string label_of(const Row& row) {
  const std::span written(row.begin(), std::ranges::find(row, true, &NamedConstant::is_answer));
  return joined(written, ", ", [](const NamedConstant& named) {
    return std::visit([&](const auto& it) { return formatted("{}={}", named.name, written_form(it)); }, named.value);
  });
}

}  // namespace crosswarp
