#include "frontends/contract/partition.h"

#include <algorithm>

#include "frontends/contract/keys.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

constexpr size_t kGridAxes = 3;
constexpr size_t kMaxTiledAxes = 4;

bool is_output(const Declaration& declared) { return declared.mode == Mode::Out || declared.mode == Mode::InOut; }

Tiled read_tiled(const Value::Member& member, const Signature& signature) {
  const auto index = signature.index_of(member.key);
  if (!index || !is_output(signature.parameters[*index])) {
    refuse(member.where, "`partition` names {}, which is no `out` or `inout` tensor of the signature", member.key);
  }
  const Declaration& output = signature.parameters[*index];
  const size_t axes = output.dims.size() + (output.batch ? 1 : 0);
  if (axes < 1 || axes > kMaxTiledAxes) {
    refuse(member.where, "{} has {} axes, but `partition` maps 1 to {} onto the grid", output.name, axes,
           kMaxTiledAxes);
  }
  const std::span<const Value> sizes = one_or_many(member.value);
  if (sizes.size() != axes) {
    refuse(member.value.where, "{} has {} axes{}, but its tile has {} sizes", output.name, axes,
           output.batch ? ", counting `...` as one" : "", sizes.size());
  }
  Tiled tiled{.parameter = *index, .where = member.where};
  for (const Value& size : sizes) tiled.sizes.push_back(parse_expression(size, "a size in `partition`"));
  return tiled;
}

const Declaration& output_of(const Scope& scope, const Tiled& tiled) {
  return scope.contract().signature.parameters[tiled.parameter];
}

// A condition on an optional output applies only when that is given.
void add_condition(Scope& scope, const Tiled& tiled, NodeId node, std::string text, Variant& variant) {
  Program& program = scope.program();
  if (output_of(scope, tiled).optional) {
    node = program.step(Op::Or, program.step(Op::Not, program.leaf(Op::Present, tiled.parameter)), node);
  }
  if (std::ranges::count(variant.conditions, node, &Expr::node) == 0) {
    variant.conditions.push_back({.node = node, .text = std::move(text)});
  }
}

// A tile's size must be at least 1, except on an empty axis, as `["1", "d"]` has when d is 0.
NodeId describe_size(Scope& scope, const Tiled& tiled, size_t axis, Variant& variant) {
  Program& program = scope.program();
  const Expression& written = tiled.sizes[axis];
  const NodeId size = scope.lower(written);
  const Expr extent = scope.extent(tiled.parameter, axis);
  if (const std::optional<int64_t> known = program.value_of(size)) {
    if (*known < 1) refuse(written.where, "a size in `partition` is {}, but it must be at least 1", *known);
  } else if (size != extent.node) {
    const NodeId least = program.step(Op::Min, extent.node, program.constant(1));
    add_condition(scope, tiled, program.step(Op::LessEqual, least, size),
                  formatted("{} >= 1 for the tile of {}", written.text, output_of(scope, tiled).name), variant);
  }
  return size;
}

// Requires two outputs to have the same number of tiles along an axis.
void agree(Scope& scope, const Tiled& first, const Tiled& other, size_t axis, Variant& variant) {
  const Expr wanted = scope.tile_count(first, axis);
  const Expr found = scope.tile_count(other, axis);
  if (wanted.node == found.node) return;
  const std::string& first_name = output_of(scope, first).name;
  const std::string& other_name = output_of(scope, other).name;
  Program& program = scope.program();
  const NodeId equal = program.step(Op::Equal, wanted.node, found.node);
  if (program.value_of(equal) == 0) {
    refuse(other.where, "the grids of {0} and {1} disagree: grid.{2} is {3} for {0}, but {4} for {1}", first_name,
           other_name, "xyz"[axis], program[wanted.node].value(), program[found.node].value());
  }
  add_condition(scope, other, equal,
                formatted("one grid for {} and {}: {} == {}", first_name, other_name, wanted.text, found.text),
                variant);
}

}  // namespace

std::vector<Tiled> parse_partition(const Value& value, const Signature& signature) {
  const Value::Table& table = as_table(value, "`partition`");
  std::vector<Tiled> partition;
  for (const Value::Member& member : table) {
    if (find_key(table, member.key) != &member.value) refuse(member.where, "`partition` names {} twice", member.key);
    partition.push_back(read_tiled(member, signature));
  }
  for (const Declaration& declared : signature.parameters) {
    if (is_output(declared) && find_key(table, declared.name) == nullptr) {
      refuse(value.where, "`partition` gives no tile for {}; a tensor that blocks share is `atomic`", declared.name);
    }
  }
  const auto required =
      std::ranges::find_if(partition, [&](const Tiled& it) { return !signature.parameters[it.parameter].optional; });
  if (required == partition.end()) refuse(value.where, "`partition` needs an `out` or `inout` tensor without `?`");
  std::iter_swap(partition.begin(), required);
  return partition;
}

void describe_partition(Scope& scope, Variant& variant) {
  const std::vector<Tiled>& partition = scope.contract().partition;
  for (const Tiled& tiled : partition) {
    for (size_t axis = 0; axis < tiled.sizes.size(); ++axis) {
      const NodeId size = describe_size(scope, tiled, axis, variant);
      // A manifest's tile has an axis for each of the grid's.
      if (tiled.sizes.size() <= kGridAxes) variant.arguments[tiled.parameter].tile.push_back(size);
    }
  }
  for (const Tiled& tiled : partition) {
    for (size_t axis = 0; axis < kGridAxes; ++axis) agree(scope, partition.front(), tiled, axis, variant);
  }
}

void check_tile(Scope& scope, const Match& match) {
  const std::vector<int64_t>& wanted = match.parameter.tile;
  if (wanted.empty()) return;
  const Passed& passed = *match.passed;
  const std::vector<Tiled>& partition = scope.contract().partition;
  const auto tiled = std::ranges::find(partition, scope.parameter(match.argument->value), &Tiled::parameter);
  if (tiled == partition.end()) {
    refuse(passed.where, "{} is one block's piece of {}, so the contract needs `partition`", match.name, passed.text);
  }
  for (size_t axis = 0; axis < std::max(wanted.size(), tiled->sizes.size()); ++axis) {
    const std::optional<int64_t> size =
        axis < tiled->sizes.size() ? scope.program().value_of(scope.lower(tiled->sizes[axis])) : 1;
    if (size == (axis < wanted.size() ? wanted[axis] : 1)) continue;
    const auto shown = [&](const Expression& written) {
      const std::optional<int64_t> known = scope.program().value_of(scope.lower(written));
      return known ? std::to_string(*known) : written.text;
    };
    refuse(tiled->where, "the tile of {} is [{}], but {} has [{}]", passed.text, joined(tiled->sizes, ", ", shown),
           match.name, joined(wanted));
  }
}

}  // namespace crosswarp
