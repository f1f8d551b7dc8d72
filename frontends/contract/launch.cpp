#include "frontends/contract/launch.h"

#include "abi/base/dtype.h"
#include "abi/base/target.h"
#include "frontends/contract/partition.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

// The limits on every GPU.
constexpr ptx::Shape kMaxBlock{1024, 1024, 64};
constexpr int64_t kMaxBlockThreads = 1024;

bool default_fits(const Declaration& scalar, DType dtype) {
  switch (scalar.default_kind) {
    case Default::Bool: return dtype == DType::Bool;
    case Default::Int:
      if (is_integer(dtype)) return range_of(dtype).holds(scalar.default_int);
      return encode_float(static_cast<double>(scalar.default_int), dtype).has_value();
    case Default::Float: return is_float(dtype) && encode_float(scalar.default_float, dtype);
    default: return true;
  }
}

Argument describe_argument(Scope& scope, uint16_t index) {
  const Declaration& declared = scope.contract().signature.parameters[index];
  Argument argument{.dtype = scope.dtype(index),
                    .batch = declared.batch,
                    .layout = declared.layout,
                    .align = declared.align,
                    .zeroed = declared.zeroed,
                    .index32 = declared.index32};
  if (!is_tensor(declared) && !is_scalar(argument.dtype)) {
    refuse(declared.type_where, "{} is a scalar, but only a tensor can be {}", declared.name, name_of(argument.dtype));
  }
  if (!default_fits(declared, argument.dtype)) {
    refuse(declared.where, "the default of {} is no value of {}", declared.name, name_of(argument.dtype));
  }
  for (size_t dim = 0; dim < declared.dims.size(); ++dim) argument.dims.push_back(scope.dim(index, dim));
  return argument;
}

// A condition that is always true for this row is dropped, and one that is always false is an error.
std::vector<Expr> describe_conditions(Scope& scope) {
  std::vector<Expr> conditions;
  for (const Expression& written : scope.contract().conditions) {
    const NodeId node = scope.lower(written);
    const std::optional<int64_t> value = scope.program().value_of(node);
    if (value == 0) refuse(written.where, "`{}` never holds", written.text);
    if (!value) conditions.push_back({.node = node, .text = written.text});
  }
  return conditions;
}

Extent describe_block(Scope& scope) {
  const std::vector<Expression>& written = scope.contract().block;
  int64_t threads = 1;
  for (size_t axis = 0; axis < written.size(); ++axis) {
    const int64_t size = scope.program().value_of(scope.block(axis)).value_or(1);
    if (size < 1 || size > kMaxBlock.at(axis)) {
      refuse(written[axis].where, "block.{} is {}, but it must be 1 to {}", "xyz"[axis], size, kMaxBlock.at(axis));
    }
    threads *= size;
  }
  if (threads > kMaxBlockThreads) {
    refuse(written[0].where, "the block has {} threads, but the limit is {}", threads, kMaxBlockThreads);
  }
  return {scope.block(0), scope.block(1), scope.block(2)};
}

NodeId lower_count(Scope& scope, const Expression& written, std::string_view key) {
  const NodeId node = scope.lower(written);
  const int64_t count = scope.program().value_of(node).value_or(0);
  if (count < 0) refuse(written.where, "`{}` is {}, but it may not be negative", key, count);
  return node;
}

std::vector<NodeId> describe_cluster(Scope& scope) {
  const Contract& contract = scope.contract();
  if (contract.cluster.empty()) return {};
  if (const Target lowest = contract.settings.targets.front(); lowest.capability < kFirstWithClusters) {
    refuse(contract.cluster[0].where, "`cluster` needs sm_{} or later, but its `targets` include {}",
           kFirstWithClusters, name_of(lowest));
  }
  std::vector<NodeId> cluster(3, scope.program().constant(1));
  for (size_t axis = 0; axis < contract.cluster.size(); ++axis) {
    cluster[axis] = scope.lower(contract.cluster[axis]);
    if (const int64_t size = scope.program().value_of(cluster[axis]).value_or(1); size < 1) {
      refuse(contract.cluster[axis].where, "cluster.{} is {}, but it must be at least 1", "xyz"[axis], size);
    }
  }
  return cluster;
}

// Turns `check`'s domains into hints. Lowering their expressions validates the names in them, and keeps those names in
// the variant for `crosswarp check` to find.
std::vector<Hint> describe_domains(Scope& scope) {
  const Signature& signature = scope.contract().signature;
  std::vector<Hint> hints;
  for (const Domain& domain : scope.contract().domains) {
    if (const auto index = signature.index_of(domain.name)) {
      check_domain(domain, scope.dtype(*index), is_tensor(signature.parameters[*index]));
    } else {
      scope.lower(bare_name(domain.name, domain.low.where));
      check_domain(domain, DType::I64, false);
    }
    for (const Expression& bound :
         {domain.low, domain.high.value_or(domain.low), domain.exception.value_or(domain.low)}) {
      if (bound.kind != Expression::Kind::kFloat) scope.lower(bound);
    }
    hints.push_back({.key = std::string(kDomainHint) + domain.name, .value = domain.text});
  }
  return hints;
}

// Its occupancy follows from a launch's block and shared memory, and a loop's counter has a value only in that loop.
void check_known_in_time(Scope& scope, const Variant& variant) {
  const auto check = [&](std::string_view what, NodeId node) {
    const Location& where = scope.contract().signature.where;
    if (!scope.program().leaves(node, Op::Occupancy).empty())
      refuse(where, "{} depends on `occupancy`, which only the grid and `entry` may use", what);
    for (const int64_t counter : scope.program().leaves(node, Op::Counter))
      refuse(where, "{} depends on {}, which has a value only in its loop", what, scope.counters().at(counter));
  };
  for (const Argument& argument : variant.arguments) {
    for (const Expr& dim : argument.dims) check("the dim " + dim.text, dim.node);
  }
  for (const Expr& condition : variant.conditions) check("`" + condition.text + "`", condition.node);
  for (const NodeId node : {variant.block.x(), variant.block.y(), variant.block.z()}) check("`block`", node);
  for (const NodeId node : variant.cluster) check("`cluster`", node);
  check("`shared`", variant.shared);
}

}  // namespace

Variant describe_launch(Scope& scope) {
  const Contract& contract = scope.contract();
  Variant variant{.signature = contract.signature.text, .inplace = contract.inplace};
  for (size_t index = 0; index < contract.signature.parameters.size(); ++index) {
    variant.arguments.push_back(describe_argument(scope, static_cast<uint16_t>(index)));
  }
  variant.conditions = describe_conditions(scope);
  describe_partition(scope, variant);
  variant.block = describe_block(scope);
  variant.grid = {scope.grid(0), scope.grid(1), scope.grid(2)};
  for (const Expression& count : contract.grid) {
    lower_count(scope, count, contract.grid_counts_threads ? "threads" : "grid");
  }
  variant.shared = contract.shared ? lower_count(scope, *contract.shared, "shared") : scope.program().constant(0);
  variant.cluster = describe_cluster(scope);
  variant.cooperative = contract.cooperative;
  variant.hints = describe_domains(scope);
  check_known_in_time(scope, variant);
  return variant;
}

std::string variant_name(const Contract& contract, const Row& row) {
  const std::string label = label_of(row);
  return label.empty() ? contract.signature.name : formatted("{} ({})", contract.signature.name, label);
}

}  // namespace crosswarp
