#include "frontends/rust/records.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "abi/base/dtype.h"
#include "frontends/llvm/interface.h"
#include "frontends/rust/structs.h"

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

// Adds the words of a view's shape and strides, as the crate's tile/view.rs lays them out.
void add_axes(SourceParameter& parameter, const json& record) {
  const int rank = record.at("width");
  parameter.matrix = rank == 2;
  if (rank > 2) parameter.rank = rank;
  record.at("tile").get_to(parameter.tile);
  if (!parameter.tile.empty()) parameter.tile.insert(parameter.tile.begin(), rank - 2, 1);
  const size_t axes = parameter.words.front().parameter + 1;
  uint32_t offset = 0;
  for (const Word::Role role : {Word::Role::kShape, Word::Role::kStride}) {
    for (int axis = 0; axis < rank; ++axis) {
      parameter.words.push_back({.role = role, .dtype = DType::I64, .axis = axis, .parameter = axes, .offset = offset});
      offset += sizeof(int64_t);
    }
  }
}

size_t next_word(const Entry& entry) {
  return entry.parameters.empty() ? 0 : entry.parameters.back().words.back().parameter + 1;
}

// Of a parameter or a constant, which is number `index` in the types of `symbol`.
Elements read_elements(const json& record, const std::string& what, const fs::path& folder, const TypesOf& types_of,
                       const std::string& symbol, size_t index) {
  const Location where = read_location(record.at("at"), folder);
  const std::string name = record.at("dtype");
  if (name.empty()) return describe_elements(json::parse(types_of(symbol)).at(index), record.at("layout"), what, where);
  const std::optional<DType> dtype = dtype_named(name);
  if (!dtype) fail_at(where, "{}: its Element::DTYPE is \"{}\", which is no dtype", what, name);
  return {.dtype = *dtype, .alignment = static_cast<uint32_t>(info(*dtype).alignment)};
}

// The forms are those of the crate's disjoint_slice.rs.
Space read_space(const json& record) {
  const std::string form = record.at("form");
  const auto says = [&](std::string_view word) { return form.find(word) != std::string::npos; };
  Space space{.is_matrix = says(" matrix"), .width = record.at("width")};
  if (says(" by warp")) space.owner = Space::Owner::kWarp;
  if (says(" by block")) space.owner = Space::Owner::kBlock;
  if (says(" chunks")) space.part = Space::Part::kChunk;
  if (says(" strides")) space.part = Space::Part::kStrides;
  if (says(" rows")) space.part = Space::Part::kRow;
  if (says(" tiles")) space.part = Space::Part::kTile;
  if (const json& part = record.at("part"); !part.empty()) {
    space.rows = part.at(0);
    space.columns = part.at(1);
    space.threads = part.at(2);
  }
  return space;
}

// Adds the words of a slice's columns and rows, as the crate's parts.rs lays them out.
void add_rows(SourceParameter& parameter) {
  parameter.matrix = parameter.lanes == 1;
  if (!parameter.matrix) parameter.rank = 3;  // The last axis is inside an element.
  const size_t shape = parameter.words.back().parameter;
  parameter.words.push_back({.role = Word::Role::kShape, .axis = 1, .parameter = shape, .offset = sizeof(uint64_t)});
  parameter.words.push_back(
      {.role = Word::Role::kShape, .axis = 0, .parameter = shape, .offset = 2 * sizeof(uint64_t)});
}

// The forms, and their words, are those of the crate's parameter.rs.
void add_parameter(Entry& entry, const json& record, const Elements& elements) {
  const size_t word = next_word(entry);
  const std::string form = record.at("form");
  const DType dtype = elements.dtype;
  SourceParameter& parameter = entry.parameters.emplace_back();
  parameter.name = record.at("name");
  parameter.spelling = record.at("spelling");
  parameter.dtype = dtype;
  if (form == "scalar") {
    parameter.words = {{.dtype = dtype, .parameter = word}};
    return;
  }
  parameter.kind = SourceParameter::Kind::kTensor;
  parameter.lanes = elements.lanes;
  parameter.alignment = elements.alignment;
  parameter.words = {{.role = Word::Role::kAddress, .parameter = word}};
  parameter.exclusive = form.starts_with("disjoint") || form == "piece";
  parameter.written = form == "atomic slice";
  parameter.writable = parameter.exclusive || parameter.written || form == "mut pointer";
  if (form.ends_with("pointer")) return;
  Space& space = entry.spaces[entry.parameters.size() - 1] = read_space(record);
  space.is_padded = elements.is_padded;
  parameter.nullable = false;
  parameter.frozen = !parameter.writable;
  if (form == "view" || form == "piece") {
    space = {};
    return add_axes(parameter, record);
  }
  parameter.words.push_back({.role = Word::Role::kSize, .parameter = word + 1});
  if (space.is_matrix) add_rows(parameter);
  parameter.contiguous = true;
}

// The forms are those of the crate's foreign.rs.
ForeignType read_foreign_type(const json& type) {
  const std::string form = type.at(0);
  const std::optional<DType> dtype = dtype_named(type.at(1).get<std::string>());
  if (form == "void") return {};
  if (form == "value") return {ForeignType::Kind::kValue, dtype};
  return {ForeignType::Kind::kPointer, dtype, form == "mut pointer"};
}

ForeignFunction read_foreign(const json& record, const fs::path& folder) {
  const json& types = record.at("types");
  ForeignFunction function{record.at("foreign"), read_location(record.at("at"), folder), record.at("symbol"),
                           read_foreign_type(types.front())};
  std::transform(types.begin() + 1, types.end(), std::back_inserter(function.parameters), read_foreign_type);
  return function;
}

void add_value(Entry& entry, const json& record, const json& type, const fs::path& folder) {
  std::optional<SourceParameter> value = describe_value(type, next_word(entry), read_location(record.at("at"), folder));
  if (!value) return;
  value->name = record.at("name");
  value->spelling = record.at("spelling");
  entry.parameters.push_back(std::move(*value));
}

void add_tensor_map(Entry& entry, const json& record) {
  entry.parameters.push_back({.kind = SourceParameter::Kind::kTensorMap,
                              .name = record.at("name"),
                              .spelling = record.at("spelling"),
                              .words = {{.role = Word::Role::kTensorMap, .parameter = next_word(entry)}}});
}

Entry read_entry(const json& record, const fs::path& folder, const TypesOf& types_of) {
  const json& bounds = record.at("bounds");
  Entry entry{.max_threads = bounds.empty() ? 0 : bounds[0].get<unsigned>(),
              .min_blocks = bounds.size() < 2 ? 0 : bounds[1].get<unsigned>()};
  const json& parameters = record.at("parameters");
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].at("form") == "value") {
      add_value(entry, parameters[i], json::parse(types_of(record.at("entry"))).at(i), folder);
    } else if (parameters[i].at("form") == "tensor map") {
      add_tensor_map(entry, parameters[i]);
    } else {
      const std::string name = record.at("entry");
      const std::string what = formatted("{}: parameter {} ({})", name, parameters[i].at("name").get<std::string>(),
                                         parameters[i].at("spelling").get<std::string>());
      add_parameter(entry, parameters[i], read_elements(parameters[i], what, folder, types_of, name, i));
    }
    entry.positions.resize(entry.parameters.size(), i);
  }
  return entry;
}

auto order_of(const Location& where) { return std::tie(where.file, where.line, where.column); }

}  // namespace

Records read_records(const LlvmStage::Pairs& statics, const fs::path& shown_folder, const TypesOf& types_of) {
  Records records;
  for (const auto& [name, text] : statics) {
    json record = json::parse(text);
    if (record.contains("contract")) {
      records.contracts.push_back(
          {record.at("function"), record.at("serial"), read_value(record.at("contract"), shown_folder)});
    } else if (record.contains("constant")) {
      const std::string constant = record.at("constant");
      if (record.at("dtype") == "bool") record["dtype"] = "";  // Refused, as in a struct.
      records.constants[constant] =
          read_elements(record, "the constant " + constant, shown_folder, types_of, kConstantPrefix + constant, 0);
    } else if (record.contains("cluster")) {
      record.at("cluster").get_to(records.launches[record.at("function")].cluster);
    } else if (record.contains("cooperative")) {
      records.launches[record.at("function")].is_cooperative = true;
    } else if (record.contains("foreign")) {
      records.functions.push_back(read_foreign(record, shown_folder));
    } else if (record.contains("kernel")) {
      records.kernels.push_back({record.at("kernel"),
                                 read_location(record.at("at"), shown_folder),
                                 record.at("generics"),
                                 record.at("listed"),
                                 {record.at("declarations"), record.at("predicates"), record.at("names"),
                                  record.at("types"), record.at("unsafe"), record.at("module")}});
    } else {
      records.entries[record.at("entry")] = read_entry(record, shown_folder, types_of);
    }
  }
  std::ranges::stable_sort(records.kernels, {}, [](const Kernel& kernel) { return order_of(kernel.where); });
  std::ranges::sort(records.contracts, {}, &Contract::serial);
  std::ranges::stable_sort(records.contracts, {}, [](const Contract& it) { return order_of(it.keys.where); });
  return records;
}

}  // namespace crosswarp::rust
