#include "frontends/contract/request.h"

#include <algorithm>
#include <bit>
#include <set>

#include "abi/dtype.h"
#include "frontends/contract/launch.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

// For each node `e` of a conjunct `e % K == 0`, the largest power of two in K.
using Divisors = std::map<NodeId, uint32_t>;

void note_divisor(const Program& program, NodeId remainder, NodeId zero, Divisors& divisors) {
  if (program[remainder].op() != Op::Modulo || program.value_of(zero) != 0) return;
  const auto modulus = static_cast<uint64_t>(program.value_of(program[remainder].b()).value_or(1));
  uint32_t& divisor = divisors[program[remainder].a()];
  divisor = std::max(divisor, uint32_t{1} << std::min(std::countr_zero(modulus), 30));
}

Divisors find_divisors(const Program& program, const std::vector<Expr>& conditions) {
  Divisors divisors;
  std::set<NodeId> conjuncts;
  for (const Expr& condition : conditions) conjuncts.insert(condition.node);
  // Operands come before their node, so from the last back each is seen once.
  while (!conjuncts.empty()) {
    const Node& node = program[conjuncts.extract(std::prev(conjuncts.end())).value()];
    if (node.op() == Op::And) conjuncts.insert({node.a(), node.b()});
    if (node.op() == Op::Equal) {
      note_divisor(program, node.a(), node.b(), divisors);
      note_divisor(program, node.b(), node.a(), divisors);
    }
  }
  return divisors;
}

Passed describe_passed(Scope& scope, const EntryArgument& argument, const Divisors& divisors) {
  const Expression& value = argument.value;
  Passed passed{.keyword = argument.keyword, .text = value.text, .where = argument.where};
  if (const auto index = scope.parameter(value)) {
    const Declaration& declared = scope.contract().signature.parameters[*index];
    passed.kind = is_tensor(declared) ? Passed::Kind::kTensor : Passed::Kind::kScalar;
    passed.dtype = scope.dtype(*index);
    passed.divisor = declared.align;
    passed.mode = declared.mode;
    passed.layout = declared.layout;
    passed.rank = static_cast<int>(declared.dims.size());
    passed.batch = declared.batch;
    passed.optional = declared.optional;
    if (is_tensor(declared) || is_float(passed.dtype)) return passed;
  } else if (scope.is_null(value)) {
    passed.kind = Passed::Kind::kNull;
    return passed;
  } else if (auto constant = scope.constant(value)) {
    passed.kind = Passed::Kind::kConstant;
    passed.constant = std::move(*constant);
    return passed;
  }
  if (const auto found = divisors.find(scope.lower(value)); found != divisors.end()) passed.divisor = found->second;
  return passed;
}

void substitute(Value& value, const Row& row) {
  if (auto* list = std::get_if<Value::List>(&value.data)) {
    for (Value& item : *list) substitute(item, row);
  } else if (auto* table = std::get_if<Value::Table>(&value.data)) {
    for (Value::Member& member : *table) substitute(member.value, row);
  } else if (const auto* name = std::get_if<std::string>(&value.data)) {
    const Constant* constant = find_constant(row, *name);
    if (constant == nullptr) return;
    std::visit(
        [&]<class Type>(const Type& data) {
          if constexpr (std::is_same_v<Type, DType>) {
            value.data = std::string(name_of(data));
          } else {
            value.data = data;
          }
        },
        *constant);
  }
}

void describe_call(Scope& scope, Request& request) {
  const Contract& contract = scope.contract();
  const Divisors divisors = find_divisors(scope.program(), describe_launch(scope).conditions);
  for (const Let& let : contract.lets) {
    scope.lower({.kind = Expression::Kind::kName, .name = let.name, .text = let.name, .where = let.value.where});
  }
  for (const Expression& argument : contract.entry.template_arguments) {
    std::optional<Constant> constant = scope.constant(argument);
    if (!constant) refuse(argument.where, "the template argument `{}` is known only at launch", argument.text);
    request.template_arguments.push_back(std::move(*constant));
  }
  for (const EntryArgument& argument : contract.entry.arguments) {
    request.arguments.push_back(describe_passed(scope, argument, divisors));
  }
}

}  // namespace

Request make_request(const Contract& contract, const Row& row) {
  Request request{.kernel = contract.signature.name,
                  .function = contract.entry.function,
                  .where = contract.entry.where,
                  .targets = contract.settings.targets,
                  .options = contract.settings.options};
  for (const NamedConstant& constant : row) request.constants.emplace(constant.name, constant.value);
  for (Value::Member& option : request.options) substitute(option.value, row);
  Scope scope(contract, row, std::nullopt);
  in_kernel(variant_name(contract, row), [&] { describe_call(scope, request); });
  return request;
}

}  // namespace crosswarp
