#include "frontends/contract/number.h"

#include <algorithm>

#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

// What `operation` does once an operand is a float. Nothing if it takes only integers.
std::optional<Op> float_form(const Expression& operation) {
  switch (operation.op) {
    case Op::Add: return Op::FloatAdd;
    case Op::Subtract: return Op::FloatSubtract;
    case Op::Multiply: return Op::FloatMultiply;
    case Op::Divide: return operation.is_slash ? std::optional(Op::FloatDivide) : std::nullopt;
    case Op::Min: return Op::FloatMin;
    case Op::Max: return Op::FloatMax;
    case Op::Less: return Op::FloatLess;
    case Op::LessEqual: return Op::FloatLessEqual;
    case Op::Equal:
    case Op::NotEqual: return Op::FloatEqual;
    case Op::ToFloat: return Op::ToFloat;
    default: return info(operation.op).takes_floats ? std::optional(operation.op) : std::nullopt;
  }
}

Number combine_integers(Program& program, const Expression& operation, std::span<const Number> operands) {
  const NodeId a = operands.front().node;
  const NodeId b = operands.size() > 1 ? operands.back().node : NodeId{0};
  Number result{program.step(operation.op, a, b), info(operation.op).gives_float};
  if (operation.is_slash) {
    const std::optional<int64_t> remainder = program.value_of(program.step(Op::Modulo, a, b));
    if (remainder != 0 && program.value_of(b) != 1) {
      return {result.node, false, &operation, remainder || program.value_of(a) == 1};
    }
  }
  // A comparison, `%`, `//`, cdiv and next_pow2 show that whole numbers were meant.
  const bool keeps_fractions = info(float_form(operation).value_or(Op::FloatLess)).gives_float;
  const auto divided = std::ranges::find_if(operands, [](const Number& each) { return each.quotient != nullptr; });
  if (!keeps_fractions || divided == operands.end()) return result;
  return {result.node, false, divided->quotient, divided->drops_fraction};
}

NodeId as_float(Program& program, const Expression& operation, const Number& operand) {
  if (operand.is_float) return operand.node;
  if (operand.quotient != nullptr) refuse_quotient(operand, formatted("`{}` uses it as a float", operation.text));
  return program.step(Op::ToFloat, operand.node);
}

Number choose(Program& program, const Expression& operation, std::span<const Number> operands) {
  const Number& a = operands[1];
  const Number& b = operands[2];
  if (operands[0].is_float)
    refuse(operation.operands[0].where, "`{}` is a float, but a condition is wanted", operation.operands[0].text);
  if (a.is_float || b.is_float) {
    const NodeId first = as_float(program, operation, a);
    return {program.step(Op::Select, operands[0].node, first, as_float(program, operation, b)), true};
  }
  Number chosen = a.quotient != nullptr ? a : b;
  chosen.node = program.step(Op::Select, operands[0].node, a.node, b.node);
  return chosen;
}

std::string grouped(const Expression& operand) {
  const bool is_compound = operand.kind == Expression::Kind::kApply && operand.operands.size() >= 2;
  return is_compound ? "(" + operand.text + ")" : operand.text;
}

}  // namespace

Number combine(Program& program, const Expression& operation, std::span<const Number> operands) {
  if (operation.op == Op::Select) return choose(program, operation, operands);
  const auto first_float = std::ranges::find_if(operands, &Number::is_float);
  const std::optional<Op> op = float_form(operation);
  if (first_float == operands.end() && op != operation.op) return combine_integers(program, operation, operands);
  if (!op) {
    const Expression& operand = operation.operands[first_float - operands.begin()];
    refuse(operand.where, "`{}` is a float, but `{}` takes integers: round it with floor or ceil", operand.text,
           operation.text);
  }
  const NodeId a = as_float(program, operation, operands.front());
  if (op == Op::ToFloat) return {a, true};
  const NodeId b = operands.size() > 1 ? as_float(program, operation, operands.back()) : NodeId{0};
  const NodeId node = program.step(*op, a, b);
  if (operation.op == Op::NotEqual) return {program.step(Op::Not, node)};
  return {node, info(*op).gives_float};
}

void refuse_quotient(const Number& number, std::string_view use) {
  const Expression& left = number.quotient->operands.front();
  const std::string right = grouped(number.quotient->operands.back());
  const std::string real =
      left.kind == Expression::Kind::kInteger ? formatted("{}.0", left.integer) : formatted("float({})", left.text);
  refuse(number.quotient->where,
         "`{}` divides integers, and so rounds down, but {}: write `{} / {}` to keep the fraction, or `{} // {}` to "
         "round down",
         number.quotient->text, use, real, right, grouped(left), right);
}

}  // namespace crosswarp
