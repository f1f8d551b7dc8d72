#include "frontends/rust/derive.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "abi/base/dtype.h"
#include "abi/base/names.h"
#include "frontends/contract/refusal.h"
#include "frontends/contract/signature.h"

namespace crosswarp::rust {
namespace {

using Kind = SourceParameter::Kind;

constexpr int64_t kBlockThreads = 256;
constexpr int64_t kBlockWidth = 16;  // Of a block with two or three axes.

bool is_column(const SourceParameter& tensor) { return tensor.tile.size() == 2 && tensor.tile.back() == 1; }

// Builds a signature with a parameter for each number and tensor that the entry takes, including those inside structs.
class SignatureMaker {
 public:
  SignatureMaker(const Entry& entry, size_t domain) : domain_(domain) {
    for (const SourceParameter& parameter : entry.parameters) names_.insert(parameter.name);
    const auto is_piece = [](const SourceParameter& it) { return !it.tile.empty(); };
    views_are_columns_ =
        std::ranges::any_of(entry.parameters, is_piece) &&
        std::ranges::all_of(entry.parameters, [&](const auto& it) { return !is_piece(it) || is_column(it); });
    for (const SourceParameter& parameter : entry.parameters) {
      const bool is_usable = is_parameter_name(parameter.name) && !dtype_named(parameter.name);
      const std::string name = is_usable ? parameter.name : unused(formatted("arg{}", passed.size()));
      const auto space = entry.spaces.find(passed.size());
      passed.push_back(add(parameter, name, space == entry.spaces.end() ? Space{} : space->second));
    }
  }

  // Declares the parameter that fills a constant, and returns its name.
  std::string add_constant(std::string name, const Elements& value) {
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    name = unused(is_parameter_name(name) && !dtype_named(name) ? name : "constant_" + name);
    const bool is_one = value.lanes == 1 && is_scalar(value.dtype);
    declared.push_back(formatted("{}: {}{}", name, name_of(value.dtype), is_one ? "" : formatted("[{}]", value.lanes)));
    return name;
  }

  // Declares a parameter for each axis of the grid or the block, and returns their names.
  std::vector<std::string> add_sizes(std::string_view key) {
    std::vector<std::string> names;
    for (const char axis : std::string_view("xyz").substr(0, domain_)) {
      declared.push_back(names.emplace_back(unused(formatted("{}_{}", key, axis))) + ": i64");
    }
    return names;
  }

  std::vector<std::string> declared;  // The signature's parameters.
  std::vector<std::string> passed;    // The arguments of `entry`.
  // Along each axis of the launch, enough for every exclusive tensor. The last axis of a tensor is x.
  std::vector<std::string> threads;
  std::string shared_output;  // A tensor that any thread may write, through atomics or a pointer, if there is one.
  bool is_flat = true;        // Whether each thread's own elements are those at its index along x.
  std::vector<std::string> other_lengths;  // Of the tensors that are neither exclusive nor tiled.
  std::vector<std::pair<std::string, std::vector<int64_t>>> tiles;  // Each Piece's name and tile.

 private:
  std::string unused(std::string name) {
    while (!names_.insert(name).second) name += '_';
    return name;
  }

  // Declares one parameter, and returns how `entry` passes it.
  std::string add(const SourceParameter& parameter, const std::string& name, const Space& space = {}) {
    if (parameter.kind == Kind::kStruct) return add_members(parameter, name);
    const std::string_view dtype = name_of(parameter.dtype.value());
    if (parameter.kind == Kind::kScalar) {
      declared.push_back(formatted("{}: {}", name, dtype));
      return name;
    }
    const std::string_view mode = parameter.written && !parameter.exclusive ? "atomic "
                                  : parameter.writable                      ? "inout "
                                                                            : "";
    const std::vector<std::string> dims = dims_of(parameter, name, space);
    const std::string inner = parameter.lanes > 1 ? formatted(", {}", parameter.lanes) : "";
    declared.push_back(formatted("{}: {}{}[{}{}]", name, mode, dtype, joined(dims), inner));
    if (!parameter.tile.empty()) {
      tiles.emplace_back(name, parameter.tile).second.resize(dims.size());
    } else if (parameter.exclusive) {
      cover(dims, space);
    } else if (!parameter.matrix && !parameter.rank) {
      other_lengths.push_back(dims.front());
      if (parameter.writable) shared_output = name;
    }
    return name;
  }

  std::string add_members(const SourceParameter& parameter, const std::string& name) {
    std::vector<std::string> members;
    for (const SourceParameter& member : parameter.members) {
      const std::string suffix = is_identifier(member.name) ? member.name : std::to_string(members.size());
      members.push_back(add(member, unused(formatted("{}_{}", name, suffix))));
    }
    return formatted("{{{}}}", joined(members));
  }

  // Each dim gets a name of its own, since the types say nothing of which sizes are equal.
  std::vector<std::string> dims_of(const SourceParameter& tensor, const std::string& name, const Space& space) {
    if (space.width != 0) return {unused(name + "_rows"), std::to_string(space.width)};
    const int own = tensor.exclusive && space.part == Space::Part::kElement ? static_cast<int>(domain_) : 1;
    const size_t rank = space.is_matrix ? 2 : tensor.rank.value_or(tensor.matrix ? 2 : own);
    const bool is_view = tensor.matrix && !tensor.exclusive;
    if (rank == 1 || is_column(tensor) || (is_view && views_are_columns_)) return {unused(name + "_len")};
    std::vector<std::string> dims{unused(name + "_rows"), unused(name + "_columns")};
    if (rank >= 3) dims.insert(dims.begin(), unused(name + "_planes"));
    if (rank == 4) dims.insert(dims.begin(), unused(name + "_stacks"));
    return dims;
  }

  // Raises the thread counts so that every element of a tensor with these dims has an owner.
  void cover(std::vector<std::string> dims, const Space& space) {
    constexpr std::array kThreadsEach{"", " * 32", " * block.x"};  // In the order of Owner.
    is_flat = is_flat && dims.size() == 1 && space.owner == Space::Owner::kThread;
    if (space.part == Space::Part::kRow) dims.pop_back();
    dims.back() = parts_in(dims.back(), space.columns);
    dims.front() = parts_in(dims.front(), space.rows);
    threads.resize(std::max(threads.size(), dims.size()));
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const bool is_tile_row = axis == 1 && space.owner == Space::Owner::kBlock && space.part == Space::Part::kTile;
      const std::string count = dims[dims.size() - 1 - axis] +
                                (is_tile_row ? " * block.y" : kThreadsEach.at(static_cast<size_t>(space.owner)));
      threads[axis] = threads[axis].empty() ? count : formatted("max({}, {})", threads[axis], count);
    }
  }

  size_t domain_;
  bool views_are_columns_ = false;
  std::set<std::string> names_;
};

template <class Item>
Value::List list_of(const std::vector<Item>& items, const Location& where) {
  Value::List list;
  for (const Item& item : items) list.push_back({item, where});
  return list;
}

std::vector<int64_t> default_block(const Entry& entry, size_t axes) {
  const int64_t threads = entry.max_threads != 0 ? entry.max_threads : kBlockThreads;
  int64_t sharing = 1;
  for (const auto& [position, space] : entry.spaces) sharing = std::max(sharing, space.threads);
  if (sharing > 1) return {entry.max_threads != 0 ? threads : sharing};
  if (axes <= 1 || threads < kBlockWidth) return {threads};
  return {kBlockWidth, threads / kBlockWidth};
}

// The key that gives the grid: `partition` for a kernel by tile, and otherwise `threads`.
Value::Member launch_of(const SignatureMaker& signature, const Location& contract) {
  const Location where{contract.file, contract.line};
  if (!signature.tiles.empty()) {
    Value::Table partition;
    for (const auto& [name, tile] : signature.tiles) partition.push_back({name, where, {list_of(tile, where), where}});
    return {"partition", where, {std::move(partition), where}};
  }
  std::vector<std::string> threads = signature.threads;
  if (!signature.shared_output.empty()) {
    if (!signature.is_flat) {
      refuse(contract,
             "its types do not say which threads write {}, so its #[launch_contract(...)] needs `threads` or `grid`",
             signature.shared_output);
    }
    // The shared output may have a writer for each of its own elements or, as in a histogram, for each of an input's.
    // So launch enough threads for the longest.
    for (const std::string& length : signature.other_lengths) {
      threads.front() = formatted("max({}, {})", threads.front(), length);
    }
  }
  return {"threads", where, {list_of(threads, where), where}};
}

void set_row(const Row& row, Value::Table& table, const Location& where) {
  std::erase_if(table, [](const Value::Member& member) { return member.key == "types" || member.key == "constants"; });
  Value::Table types;
  Value::Table constants;
  for (const auto& [name, place, value, is_answer] : row) {
    (std::holds_alternative<DType>(value) ? types : constants).push_back({name, place, as_written(value, place)});
  }
  table.push_back({"types", where, {std::move(types), where}});
  table.push_back({"constants", where, {std::move(constants), where}});
}

}  // namespace

std::vector<Row> rows_of(const Kernel& kernel, const Value& written) {
  const auto& table = std::get<Value::Table>(written.data);
  std::vector<Row> rows = parse_rows(find_key(table, "types"), find_key(table, "constants"));
  if (kernel.listed.empty()) return rows;
  std::vector<Row> crossed;
  for (const std::string& type : kernel.listed) {
    const std::optional<DType> dtype = dtype_named(type);
    for (Row row : rows) {
      row.insert(row.begin(), {kernel.generics.front(), kernel.where, dtype ? Constant(*dtype) : Constant(type)});
      crossed.push_back(std::move(row));
    }
  }
  return crossed;
}

std::vector<Value> instance_contracts(const Value& written, const std::string& name, const Row& generics) {
  std::vector<Value> contracts;
  for (Row row : rows_of({}, written)) {
    auto& table = std::get<Value::Table>(contracts.emplace_back(written).data);
    row.insert(row.begin(), generics.begin(), generics.end());
    set_row(row, table, written.where);
    const auto signature = std::ranges::find(table, "signature", &Value::Member::key);
    if (signature == table.end()) continue;
    const std::string own = parse_signature(signature->value).name;
    auto& text = std::get<std::string>(signature->value.data);
    text.replace(text.find(own), own.size(), name);
    if (find_key(table, "entry") == nullptr) table.push_back({"entry", written.where, {own, written.where}});
  }
  return contracts;
}

Value derive_contract(const std::string& name, const Kernel& kernel, const Entry& entry,
                      const Requirements& requirements, const Row& row, Value written) {
  auto& table = std::get<Value::Table>(written.data);
  const Location where{written.where.file, written.where.line};  // The text made here has no columns.
  const auto has = [&](std::string_view key) { return find_key(table, key) != nullptr; };
  if (has("entry")) refuse(find_key(table, "entry")->where, "a contract with an `entry` needs a `signature`");
  if (const auto map = std::ranges::find(entry.parameters, Kind::kTensorMap, &SourceParameter::kind);
      map != entry.parameters.end()) {
    refuse(written.where,
           "its types do not give the box of the tensor map {}, so it needs a `signature`, and an `entry` that passes "
           "`tensormap(x, box=[..])`",
           map->name);
  }

  SignatureMaker signature(entry, requirements.domain.value_or(1));
  if (!has("globals") && !entry.constants.empty()) {
    Value::Table globals;
    for (const auto& [constant, value] : entry.constants) {
      globals.push_back({constant, where, {signature.add_constant(constant, value), where}});
    }
    table.push_back({"globals", where, {std::move(globals), where}});
  }
  // Where no type says how large the launch is, its caller does.
  if (!has("grid") && !has("threads") && !has("partition") && signature.threads.empty() && signature.tiles.empty()) {
    for (const char* key : {"grid", "block"}) {
      if (!has(key)) table.push_back({key, where, {list_of(signature.add_sizes(key), where), where}});
    }
  }
  table.push_back({"signature", where, {formatted("{}({})", name, joined(signature.declared)), where}});
  table.push_back({"entry", where, {formatted("{}({})", kernel.name, joined(signature.passed)), where}});
  if (!has("grid") && !has("threads") && !has("partition")) table.push_back(launch_of(signature, written.where));
  // The code of tiles fixes its own block.
  if (!has("block") && signature.tiles.empty()) {
    table.push_back({"block", where, {list_of(default_block(entry, signature.threads.size()), where), where}});
  }
  set_row(row, table, where);
  return written;
}

}  // namespace crosswarp::rust
