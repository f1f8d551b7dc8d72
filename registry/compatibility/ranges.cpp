#include "registry/compatibility/ranges.h"

#include <algorithm>
#include <cmath>

#include "abi/base/dtype.h"

namespace crosswarp::compatibility {
namespace {

// The families of unknown functions. Each has one for every op, or for every dtype.
enum class Function : uint8_t { kResult, kIsDefined, kOfFloat, kOfInteger, kFits, kRank, kIsNumber };

Term unknown_value(Terms& terms, Function function, auto which, std::vector<Term> operands) {
  const size_t number = (static_cast<size_t>(function) << 8) | static_cast<size_t>(which);
  return terms.unknown_function(number, std::move(operands), INT64_MIN, INT64_MAX);
}

Term unknown_truth(Terms& terms, Function function, auto which, std::vector<Term> operands) {
  return terms.at_least(unknown_value(terms, function, which, std::move(operands)), 1);
}

}  // namespace

Term fits(Terms& terms, Term value, DType integer) {
  return terms.between(value, range_of(integer).min, range_of(integer).max);
}

Ranges::Value Ranges::surrounding(const Node& node) const {
  if (node.op() == Op::DeviceSms) return of(sms_);
  const size_t number = (static_cast<size_t>(Function::kResult) << 8) | static_cast<size_t>(node.op());
  return of(terms_.unknown_function(number, {sms_}, 1, 1 << 20));
}

Term Ranges::round(Term number, bool is_float, DType dtype) const {
  const std::optional<Wide> bits = terms_.value_of(number);
  if (is_float && bits) return terms_.constant(to_bits(round_float(to_real(static_cast<int64_t>(*bits)), dtype)));
  return unknown_value(terms_, is_float ? Function::kOfFloat : Function::kOfInteger, dtype, {number});
}

Term Ranges::fits_float(Term real, DType dtype) const {
  const std::optional<Wide> bits = terms_.value_of(real);
  const bool is_sure = dtype == DType::F64 || (bits && encode_float(to_real(static_cast<int64_t>(*bits)), dtype));
  return is_sure ? terms_.constant(1) : unknown_truth(terms_, Function::kFits, dtype, {real});
}

// Floats that are numbers are in the order of their ranks, which are integers.
Term Ranges::compare_floats(Op op, Term a, Term b) const {
  std::vector<Term> truths;
  const auto rank = [&](Term real) {
    const std::optional<Wide> known = terms_.value_of(real);
    if (!known) {
      truths.push_back(unknown_truth(terms_, Function::kIsNumber, 0, {real}));
      return unknown_value(terms_, Function::kRank, 0, {real});
    }
    const auto bits = static_cast<int64_t>(*known);
    truths.push_back(terms_.constant(std::isnan(to_real(bits)) ? 0 : 1));
    return terms_.constant(bits < 0 ? -(bits & INT64_MAX) : bits);
  };
  const Term first = rank(a);
  const Term second = rank(b);
  truths.push_back(*express(op, first, second));
  return terms_.all(truths);
}

std::optional<Term> Ranges::express(Op op, Term a, Term b) const {
  switch (op) {
    case Op::Not: return terms_.negate(terms_.non_zero(a));
    case Op::NextPow2: return terms_.next_pow2(a);
    case Op::Add: return terms_.add(a, b);
    case Op::Subtract: return terms_.subtract(a, b);
    case Op::Multiply: return terms_.multiply(a, b);
    case Op::Divide: return terms_.divide(a, b);
    case Op::Modulo: return terms_.modulo(a, b);
    case Op::CeilDivide: return terms_.ceil_divide(a, b);
    case Op::Min: return terms_.min(a, b);
    case Op::Max: return terms_.max(a, b);
    case Op::Less: return terms_.at_least(terms_.subtract(b, a), 1);
    case Op::LessEqual: return terms_.at_least(terms_.subtract(b, a), 0);
    case Op::Equal: return terms_.between(terms_.subtract(a, b), 0, 0);
    case Op::NotEqual: return terms_.non_zero(terms_.subtract(a, b));
    case Op::FloatLess: return compare_floats(Op::Less, a, b);
    case Op::FloatLessEqual: return compare_floats(Op::LessEqual, a, b);
    case Op::FloatEqual: return compare_floats(Op::Equal, a, b);
    default: return std::nullopt;
  }
}

Ranges::Value Ranges::apply(Op op, Value a, Value b) const {
  std::vector<Term> needs{a.defined, b.defined};
  const std::optional<Wide> first = terms_.value_of(a.value);
  const std::optional<Wide> second = terms_.value_of(b.value);
  if (first && second) {
    const Outcome exact = info(op).compute(static_cast<int64_t>(*first), static_cast<int64_t>(*second));
    return exact.ok() ? Value{terms_.constant(exact.value), terms_.all(needs)} : fault(exact.fault);
  }
  const std::optional<Term> value = express(op, a.value, b.value);
  if (!value) {
    const bool cannot_fail = op == Op::ToFloat || op == Op::FloatMin || op == Op::FloatMax;
    if (!cannot_fail) needs.push_back(unknown_truth(terms_, Function::kIsDefined, op, {a.value, b.value}));
    return {unknown_value(terms_, Function::kResult, op, {a.value, b.value}), terms_.all(needs)};
  }
  if (op == Op::Divide || op == Op::Modulo || op == Op::CeilDivide) needs.push_back(terms_.non_zero(b.value));
  if (op >= Op::NextPow2 && op <= Op::CeilDivide && op != Op::Modulo) needs.push_back(fits(terms_, *value, DType::I64));
  return {*value, terms_.all(needs)};
}

Ranges::Value Ranges::select(Value truth, Value a, Value b) const {
  const Term is_true = terms_.non_zero(truth.value);
  return {
      terms_.select(is_true, a.value, b.value),
      terms_.all({truth.defined, terms_.any({terms_.negate(is_true), a.defined}), terms_.any({is_true, b.defined})})};
}

bool Ranges::holds(Value truth) {
  demand(truth.defined);
  demand(terms_.non_zero(truth.value));
  return true;
}

void Ranges::demand(Term truth) {
  const Atom* atom = terms_.atom_of(truth);
  if (atom != nullptr && atom->kind == Atom::Kind::kAll) {
    for (const Term part : atom->operands) demand(part);
  } else if (std::ranges::count(demands_, truth) == 0) {
    demands_.push_back(truth);
  }
}

}  // namespace crosswarp::compatibility
