#include "frontends/rust/records.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "abi/dtype.h"

namespace crosswarp::rust {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

Location read_location(const json& at, const fs::path& folder) {
  return {folder / at.at(0).get<std::string>(), at.at(1), at.at(2)};
}

Value read_value(const json& record, const fs::path& folder) {
  Value value{.where = read_location(record.at("at"), folder)};
  if (record.contains("list")) {
    auto& list = value.data.emplace<Value::List>();
    for (const json& item : record.at("list")) list.push_back(read_value(item, folder));
  } else if (record.contains("table")) {
    auto& table = value.data.emplace<Value::Table>();
    for (const json& member : record.at("table")) {
      table.push_back({member.at(0), read_location(member.at(1), folder), read_value(member.at(2), folder)});
    }
  } else if (const json& scalar = record.at("scalar"); scalar.is_string()) {
    value.data = scalar.get<std::string>();
  } else if (scalar.is_boolean()) {
    value.data = scalar.get<bool>();
  } else if (scalar.is_number_integer()) {
    value.data = scalar.get<int64_t>();
  } else {
    value.data = scalar.get<double>();
  }
  return value;
}

// The forms, and their words, are those of the crate's parameter.rs.
void add_parameter(Kernel& kernel, const json& record) {
  const size_t word = kernel.parameters.empty() ? 0 : kernel.parameters.back().words.back().parameter + 1;
  const std::string form = record.at("form");
  const DType dtype = dtype_named(record.at("dtype").get<std::string>()).value();
  SourceParameter& parameter = kernel.parameters.emplace_back();
  parameter.name = record.at("name");
  parameter.spelling = record.at("spelling");
  parameter.dtype = dtype;
  if (form == "scalar") {
    parameter.words = {{.dtype = dtype, .parameter = word}};
    return;
  }
  parameter.kind = SourceParameter::Kind::kTensor;
  parameter.alignment = info(dtype).alignment;
  parameter.words = {{.role = Word::Role::kAddress, .parameter = word}};
  parameter.exclusive = form == "disjoint slice";
  parameter.writable = parameter.exclusive || form == "mut pointer";
  if (form.ends_with("pointer")) return;
  parameter.words.push_back({.role = Word::Role::kSize, .parameter = word + 1});
  parameter.contiguous = true;
  parameter.nullable = false;
  parameter.frozen = !parameter.writable;
}

auto order_of(const Location& where) { return std::tie(where.file, where.line, where.column); }

}  // namespace

Records read_records(std::span<const std::string> texts, const fs::path& shown_folder) {
  Records records;
  for (const std::string& text : texts) {
    const json record = json::parse(text);
    if (record.contains("contract")) {
      records.contracts.push_back(
          {record.at("function"), record.at("serial"), read_value(record.at("contract"), shown_folder)});
      continue;
    }
    Kernel kernel{.name = record.at("kernel"), .where = read_location(record.at("at"), shown_folder)};
    for (const json& parameter : record.at("parameters")) add_parameter(kernel, parameter);
    records.kernels.push_back(std::move(kernel));
  }
  std::ranges::stable_sort(records.kernels, {}, [](const Kernel& kernel) { return order_of(kernel.where); });
  std::ranges::sort(records.contracts, {}, &Contract::serial);
  std::ranges::stable_sort(records.contracts, {}, [](const Contract& it) { return order_of(it.keys.where); });
  return records;
}

}  // namespace crosswarp::rust
