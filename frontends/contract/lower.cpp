#include "frontends/contract/lower.h"

#include <algorithm>

#include "abi/base/limits.h"
#include "abi/contract/hints.h"
#include "frontends/contract/fields.h"
#include "frontends/contract/launch.h"
#include "frontends/contract/partition.h"
#include "frontends/contract/refusal.h"
#include "frontends/contract/strides.h"
#include "frontends/contract/variables.h"

namespace crosswarp {
namespace {

int64_t volume(const ptx::Shape& shape) { return shape[0] * shape[1] * shape[2]; }

// Holds `block` to the entry's .reqntid and .maxntid.
void check_block(Scope& scope, const Request& request, const ptx::Entry& entry) {
  const std::vector<Expression>& written = scope.contract().block;
  if (written.empty()) {
    if (!entry.required_block) refuse(request.where, "it needs a `block`, since {} does not fix one", request.function);
    return;
  }
  ptx::Shape known{};
  bool is_constant = true;
  for (size_t axis = 0; axis < known.size(); ++axis) {
    const std::optional<int64_t> size = scope.program().value_of(scope.block(axis));
    known.at(axis) = size.value_or(1);
    is_constant = is_constant && size;
  }
  if (entry.required_block && (!is_constant || known != entry.required_block)) {
    refuse(written[0].where, "`block` is [{}], but {} was compiled for exactly [{}]",
           is_constant ? joined(known) : joined(written, ", ", [](const Expression& size) { return size.text; }),
           request.function, joined(*entry.required_block));
  }
  if (entry.max_block && volume(known) > volume(*entry.max_block)) {
    refuse(written[0].where, "the block has {} threads, but {} was compiled for at most {}", volume(known),
           request.function, volume(*entry.max_block));
  }
}

// For code that tells threads apart along only `rank` axes, requires the other axes to be 1.
void check_launch_rank(Scope& scope, const Request& request, size_t rank) {
  const Contract& contract = scope.contract();
  const auto require_one = [&](std::string_view key, const std::vector<Expression>& written, size_t axis, NodeId node) {
    if (scope.program().value_of(node) == 1) return;
    refuse(axis < written.size() ? written[axis].where : request.where,
           "{}.{} must be 1, since {} tells threads apart along only {} of the axes", key, "xyz"[axis],
           request.function, rank);
  };
  for (size_t axis = rank; axis < 3; ++axis) {
    require_one("block", contract.block, axis, scope.block(axis));
    require_one("grid", contract.grid, axis, scope.grid(axis));
  }
}

// For a compiler that fixes the dynamic shared memory. The contract may repeat that size, but not differ.
void fix_shared(Scope& scope, const Request& request, int64_t bytes, Variant& variant) {
  const NodeId fixed = scope.program().constant(bytes);
  if (const std::optional<Expression>& written = scope.contract().shared; written && variant.shared != fixed) {
    refuse(written->where, "`shared` is {}, but {} was compiled for {} bytes; leave it out", written->text,
           request.function, bytes);
  }
  variant.shared = fixed;
}

void fix_cluster(Scope& scope, const Request& request, const ptx::Shape& shape, Variant& variant) {
  std::vector<NodeId> fixed;
  for (const int64_t size : shape) fixed.push_back(scope.program().constant(size));
  if (const std::vector<Expression>& written = scope.contract().cluster; !written.empty() && variant.cluster != fixed) {
    refuse(written[0].where, "`cluster` is [{}], but {} was compiled for exactly [{}]",
           joined(written, ", ", [](const Expression& size) { return size.text; }), request.function, joined(shape));
  }
  variant.cluster = fixed;
}

// Whether a condition is trivially true, as `cdiv(n, block.x) <= grid.x` is under `threads = "n"`.
bool always_holds(const Program& program, NodeId id) {
  const Node& node = program[id];
  if (node.op() == Op::And) return always_holds(program, node.a()) && always_holds(program, node.b());
  return program.value_of(id).value_or(0) != 0 || (node.op() == Op::LessEqual && node.a() == node.b());
}

// Adds what the compiled code assumes to the variant's conditions, unless the contract already implies it.
void add_assumption(Scope& scope, const Request& request, const Assumption& assumption, Variant& variant) {
  const NodeId node = scope.lower(parse_expression(Value{assumption.condition, request.where}, "a condition"));
  const std::optional<int64_t> value = scope.program().value_of(node);
  if (value == 0) {
    refuse(request.where, "{} needs `{}`, since {}, but that never holds", request.function, assumption.condition,
           assumption.reason);
  }
  if (always_holds(scope.program(), node) || std::ranges::count(variant.conditions, node, &Expr::node) > 0) return;
  variant.conditions.push_back({.node = node, .text = formatted("{} ({})", assumption.condition, assumption.reason)});
}

void check_limits(const Contract& contract, const Variant& variant) {
  if (variant.program.size() > kMaxNodes) {
    refuse(contract.signature.where, "its expressions take {} steps, but the limit is {}", variant.program.size(),
           kMaxNodes);
  }
  if (variant.scratch.size() > kMaxSetups || variant.tensor_maps.size() > kMaxSetups) {
    refuse(contract.entry.where, "it has {} scratch buffers and {} tensor maps, but the limit is {} of each",
           variant.scratch.size(), variant.tensor_maps.size(), kMaxSetups);
  }
}

Variant lower_for(const Contract& contract, const Row& row, const Request& request, const CompiledEntry& compiled,
                  const ptx::Entry& entry) {
  const std::vector<Match> matches = match_arguments(contract, request, compiled.parameters);
  check_tiling(compiled.parameters, entry, request.where);

  Scope scope(contract, row, entry.required_block);
  Variant variant = describe_launch(scope);
  check_block(scope, request, entry);
  check_launch_rank(scope, request, compiled.launch_rank);
  if (compiled.shared_bytes) fix_shared(scope, request, *compiled.shared_bytes, variant);
  if (entry.required_cluster) fix_cluster(scope, request, *entry.required_cluster, variant);
  if (compiled.reorders_tiles) variant.hints.push_back(reordered_hint());
  variant.label = label_of(row);
  variant.entry = entry.name;
  for (const ptx::EntryParameter& parameter : entry.parameters) {
    variant.entry_parameters.emplace_back(parameter.offset, parameter.size);
  }
  for (const Match& match : matches) check_tile(scope, match);
  for (const Match& match : matches) add_fields(scope, match, entry, variant);
  for (const SourceParameter& hidden : compiled.parameters) add_hidden_field(scope, hidden, entry, variant);
  // This looks for strides among the program's nodes, so it must follow the fields that add them.
  for (const Match& match : matches) check_strides_are_read(scope, match);
  for (const Assumption& assumption : compiled.assumptions) add_assumption(scope, request, assumption, variant);
  require_unknown_strides(scope, variant);
  variant.names = scope.names();
  scope.program().install(variant);
  check_limits(contract, variant);
  return variant;
}

}  // namespace

Variant lower(const Contract& contract, const Row& row, const Request& request, const CompiledEntry& compiled,
              const ptx::Outline& outline, const Symbols& symbols) {
  return in_kernel(variant_name(contract, row), [&] {
    const ptx::Entry* entry = outline.find(compiled.name);
    if (entry == nullptr) refuse(request.where, "the PTX has no entry {}", compiled.name);
    Variant variant = lower_for(contract, row, request, compiled, *entry);
    variant.globals = describe_globals(contract, compiled, symbols, variant.arguments);
    check_references(contract, compiled, symbols, variant.globals);
    return variant;
  });
}

}  // namespace crosswarp
