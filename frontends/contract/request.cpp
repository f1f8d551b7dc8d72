#include "frontends/contract/request.h"

#include <algorithm>
#include <utility>

#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "frontends/contract/assembler_options.h"
#include "frontends/contract/cpp_text.h"
#include "frontends/contract/divisors.h"
#include "frontends/contract/fixed.h"
#include "frontends/contract/launch.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

using Form = EntryArgument::Form;

// The runtime refuses scratch that is less aligned.
constexpr uint32_t kScratchDivisor = 256;

// Whether the condition can hold only if the optional tensor is given.
bool requires_present(const Expression& condition, const std::string& tensor) {
  if (condition.op == Op::Present) return condition.name == tensor;
  return condition.op == Op::And &&
         (requires_present(condition.operands[0], tensor) || requires_present(condition.operands[1], tensor));
}

void describe_parameter(const Scope& scope, uint16_t index, Passed& passed) {
  const Declaration& declared = scope.contract().signature.parameters[index];
  passed.kind = is_tensor(declared) ? Passed::Kind::kTensor : Passed::Kind::kScalar;
  passed.dtype = scope.dtype(index);
  passed.divisor = declared.align;
  passed.mode = declared.mode;
  passed.layout = declared.layout;
  passed.rank = static_cast<int>(declared.dims.size());
  passed.batch = declared.batch;
  for (const Expression& dim : declared.dims) passed.dims.push_back(dim.text);
  passed.zeroed = declared.zeroed;
  const auto requires_it = [&](const Expression& condition) { return requires_present(condition, declared.name); };
  passed.optional = declared.optional && std::ranges::none_of(scope.contract().conditions, requires_it);
}

// What a compiler may assume of a tensor's memory: whether it is aliased, and its sizes and their divisors.
void describe_memory(Scope& scope, uint16_t index, const Variant& variant, Passed& passed) {
  const auto holds_it = [&](Pair pair) { return pair.first() == index || pair.second() == index; };
  passed.aliased = passed.mode == Mode::Atomic || std::ranges::any_of(variant.inplace, holds_it);
  for (int axis = 0; axis < passed.rank && !passed.batch; ++axis) {
    const auto divisor = [&](Op op) { return divisor_of(scope.term(op, index, axis).node, scope.program(), variant); };
    const NodeId dim = variant.arguments[index].dims[axis].node;
    passed.axes.push_back({scope.program().value_of(dim), divisor(Op::Shape), divisor(Op::Stride)});
  }
}

// Classifies an expression as a parameter, null, a constant, a float or an integer, and finds what divides it.
void describe_expression(Scope& scope, const Expression& value, const Variant& variant, Passed& passed) {
  if (value.kind == Expression::Kind::kSource && !scope.contract().can_ask_source && value.text.starts_with("::")) {
    passed.kind = Passed::Kind::kGlobal;
    return;
  }
  if (const auto index = scope.parameter(value)) {
    describe_parameter(scope, *index, passed);
    if (passed.kind == Passed::Kind::kTensor) return describe_memory(scope, *index, variant, passed);
    if (is_float(passed.dtype)) return;
  } else if (scope.is_null(value)) {
    passed.kind = Passed::Kind::kNull;
    return;
  } else if (auto constant = scope.constant(value)) {
    passed.kind = Passed::Kind::kConstant;
    passed.constant = std::move(*constant);
    return;
  } else if (scope.lower_number(value).is_float) {
    passed.kind = Passed::Kind::kReal;
    passed.dtype = DType::F64;
    return;
  }
  const NodeId node = scope.lower(value);
  passed.divisor = divisor_of(node, scope.program(), variant);
  passed.fixed = fixed_value(scope, variant, node);
}

void describe_scratch(Scope& scope, const Expression& bytes, Passed& passed) {
  if (const int64_t size = scope.program().value_of(scope.lower(bytes)).value_or(0); size < 0) {
    refuse(bytes.where, "its scratch is {} bytes, but may not be negative", size);
  }
  passed.kind = Passed::Kind::kScratch;
  passed.dtype = DType::U8;
  passed.divisor = kScratchDivisor;
  passed.mode = Mode::InOut;
  passed.rank = 1;
}

uint32_t read_swizzle(Scope& scope, const Expression& written) {
  const int64_t bytes = scope.program().value_of(scope.lower(written)).value_or(-1);
  if (bytes < 0 && !scope.questions().empty()) return 0;  // The request is made again with the answers.
  if (bytes != 0 && bytes != 32 && bytes != 64 && bytes != 128) {
    refuse(written.where, "`swizzle` is {}, but it must be a constant: 0, 32, 64 or 128", written.text);
  }
  return static_cast<uint32_t>(bytes);
}

void describe_tensor_map(Scope& scope, const EntryArgument& map, Passed& passed) {
  const std::string& name = map.value.text;
  if (const auto index = scope.parameter(map.value)) describe_parameter(scope, *index, passed);
  if (passed.kind != Passed::Kind::kTensor) refuse(map.value.where, "{} is no tensor of the signature", name);
  if (passed.batch || passed.rank < 1 || std::cmp_greater(passed.rank, kMaxTensorMapRank)) {
    refuse(map.where, "a tensor map needs {} to have 1 to {} dims, and no `...`", name, kMaxTensorMapRank);
  }
  if (size_of(passed.dtype) > sizeof(uint64_t)) {
    refuse(map.where, "{} is {}, but a tensor map's elements have at most 8 bytes", name, name_of(passed.dtype));
  }
  if (std::ssize(map.box) != passed.rank) {
    refuse(map.where, "{} has rank {}, but its `box` has {} sizes", name, passed.rank, map.box.size());
  }
  passed.kind = Passed::Kind::kTensorMap;
  passed.divisor = std::max(passed.divisor, kTensorMapDataAlignment);
  for (const Expression& size : map.box) {
    if (const auto known = scope.program().value_of(scope.lower(size))) passed.box.push_back(*known);
  }
  if (passed.box.size() != map.box.size()) passed.box.clear();
  if (map.swizzle) passed.swizzle = read_swizzle(scope, *map.swizzle);
}

Passed describe_passed(Scope& scope, const EntryArgument& argument, const Variant& variant) {
  Passed passed{.keyword = argument.keyword, .text = argument.text, .where = argument.where};
  switch (argument.form) {
    case Form::kExpression: describe_expression(scope, argument.value, variant, passed); break;
    case Form::kScratch: describe_scratch(scope, argument.value, passed); break;
    case Form::kTensorMap: describe_tensor_map(scope, argument, passed); break;
    case Form::kStruct:
      passed.kind = Passed::Kind::kStruct;
      for (const EntryArgument& member : argument.members) {
        passed.members.push_back(describe_passed(scope, member, variant));
      }
  }
  return passed;
}

// How a name of the contract would be passed. If the contract fixes its value, it is a constant.
Passed describe_name(Scope& scope, const std::string& name, const Location& where, const Variant& variant) {
  Passed passed{.text = name, .where = where};
  describe_expression(scope, bare_name(name, where), variant, passed);
  if (!passed.fixed) return passed;
  passed.kind = Passed::Kind::kConstant;
  passed.constant = passed.dtype == DType::Bool ? Constant(*passed.fixed != 0) : Constant(*passed.fixed);
  return passed;
}

void describe_names(Scope& scope, const Variant& variant, Request& request) {
  const auto add = [&](const std::string& name, const Location& where) {
    request.names.emplace(name, describe_name(scope, name, where, variant));
  };
  for (const Let& let : scope.contract().lets) add(let.name, let.value.where);
  for (const Declaration& declared : scope.contract().signature.parameters) {
    add(declared.name, declared.where);
    for (const Expression& dim : declared.dims) {
      if (dim.kind == Expression::Kind::kName) add(dim.name, dim.where);
    }
  }
}

// Replaces each string in an option that names one of the row's constants with that constant's value.
void substitute(Value& value, const Row& row) {
  if (auto* list = std::get_if<Value::List>(&value.data)) {
    for (Value& item : *list) substitute(item, row);
  } else if (auto* table = std::get_if<Value::Table>(&value.data)) {
    for (Value::Member& member : *table) substitute(member.value, row);
  } else if (const auto* name = std::get_if<std::string>(&value.data)) {
    if (const Constant* constant = find_constant(row, *name)) value = as_written(*constant, value.where);
  }
}

// A front end looks at these only for the options that take a number, so an error here is kept for it to throw.
void compute_options(const Scope& scope, const Variant& variant, const std::string& name, Request& request) {
  for (const auto& [key, where, value] : request.options) {
    if (!std::holds_alternative<std::string>(value.data)) continue;
    try {
      request.computed_options[key] = in_kernel(name, [&] {
        Scope apart = scope;
        const Expression written = parse_expression(value, key);
        const std::optional<int64_t> result = fixed_value(apart, variant, apart.lower(written));
        if (!result) refuse(value.where, "option {} is `{}`, which is known only at launch", key, written.text);
        return *result;
      });
    } catch (const BuildError& error) {
      request.computed_options[key] = error.what();
    }
  }
}

// What the contract cannot work out is left to the compiler, as C++.
Constant describe_template_argument(Scope& scope, const Expression& argument, const Variant& variant) {
  const bool can_ask = scope.contract().can_ask_source;
  const bool is_foreign = can_ask && argument.kind == Expression::Kind::kName && !scope.knows(argument.name);
  if (argument.kind != Expression::Kind::kSource && !is_foreign) {
    if (std::optional<Constant> constant = scope.constant(argument)) return std::move(*constant);
    if (const Number number = scope.lower_number(argument); !number.is_float) {
      if (const std::optional<int64_t> value = fixed_value(scope, variant, number.node)) return *value;
    }
    if (scope.questions().empty())
      refuse(argument.where, "the template argument `{}` is known only at launch", argument.text);
    ask_to_confirm(scope, argument);
  }
  return cpp_text(scope, {argument.text, argument.where});
}

Variant describe_call(Scope& scope, Request& request) {
  const Contract& contract = scope.contract();
  Variant variant = describe_launch(scope);
  for (const Let& let : contract.lets) scope.lower_number(bare_name(let.name, let.value.where));
  for (const Expression& argument : contract.entry.template_arguments)
    request.template_arguments.push_back(describe_template_argument(scope, argument, variant));
  for (const EntryArgument& argument : contract.entry.arguments) {
    request.arguments.push_back(describe_passed(scope, argument, variant));
  }
  describe_names(scope, variant, request);
  while (request.questions.size() < scope.questions().size()) {
    Question& question = request.questions.emplace_back(scope.questions()[request.questions.size()]);
    question.expression = cpp_text(scope, {question.text, question.where});
  }
  return variant;
}

}  // namespace

Request make_request(const Contract& contract, const Row& row) {
  Request request{.kernel = contract.signature.name,
                  .function = contract.entry.function,
                  .where = contract.entry.where,
                  .targets = contract.settings.targets,
                  .has_default_targets = contract.settings.has_default_targets,
                  .options = contract.settings.options,
                  .ships_ptx = contract.settings.ships_ptx,
                  .is_configured = contract.is_configured,
                  .links = contract.settings.links};
  for (const NamedConstant& constant : row) request.constants.emplace(constant.name, constant.value);
  for (Value::Member& option : request.options) substitute(option.value, row);
  for (const Filling& filling : contract.globals) request.globals.push_back(filling.variable);
  Scope scope(contract, row, std::nullopt);
  const std::string name = variant_name(contract, row);
  compute_options(scope, in_kernel(name, [&] { return describe_call(scope, request); }), name, request);
  in_kernel(name, [&] {
    confirm_answers(scope, row);
    take_assembler_options(request);
  });
  return request;
}

}  // namespace crosswarp
