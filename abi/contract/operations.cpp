#include "abi/contract/operations.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace crosswarp {
namespace {

constexpr Outcome valued(int64_t value) { return {value, Fault::kNone}; }
constexpr Outcome truth(bool value) { return {value ? 1 : 0, Fault::kNone}; }
constexpr Outcome faulted(Fault fault) { return {0, fault}; }

Outcome add(int64_t a, int64_t b) { return __builtin_add_overflow(a, b, &a) ? faulted(Fault::kOverflow) : valued(a); }

Outcome subtract(int64_t a, int64_t b) {
  return __builtin_sub_overflow(a, b, &a) ? faulted(Fault::kOverflow) : valued(a);
}

Outcome multiply(int64_t a, int64_t b) {
  return __builtin_mul_overflow(a, b, &a) ? faulted(Fault::kOverflow) : valued(a);
}

// C++ rounds towards zero. Contracts round down, as Python does, or with CeilDivide up.
template <Op kOp>
Outcome divide(int64_t a, int64_t b) {
  if (b == 0) return faulted(Fault::kDivisionByZero);
  if (b == -1 && a == INT64_MIN) return kOp == Op::Modulo ? valued(0) : faulted(Fault::kOverflow);
  const int64_t quotient = a / b;
  const int64_t remainder = a % b;
  if (remainder == 0) return valued(kOp == Op::Modulo ? 0 : quotient);
  const bool negative = (a < 0) != (b < 0);
  if (kOp == Op::Modulo) return valued(negative ? remainder + b : remainder);
  if (kOp == Op::Divide) return valued(negative ? quotient - 1 : quotient);
  return valued(negative ? quotient : quotient + 1);
}

Outcome next_pow2(int64_t a, int64_t /*same*/) {
  if (a > int64_t{1} << 62) return faulted(Fault::kOverflow);
  return valued(a <= 1 ? 1 : static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(a))));
}

Outcome shift_left(int64_t a, int64_t b) {
  if (b < 0) return faulted(Fault::kUndefined);
  const int64_t shifted = b < 64 ? a << b : 0;
  return (shifted >> std::min<int64_t>(b, 63)) == a ? valued(shifted) : faulted(Fault::kOverflow);
}

Outcome shift_right(int64_t a, int64_t b) {
  return b < 0 ? faulted(Fault::kUndefined) : valued(a >> std::min<int64_t>(b, 63));
}

Outcome ilog2(int64_t a, int64_t /*same*/) {
  return a < 1 ? faulted(Fault::kUndefined) : valued(63 - std::countl_zero(static_cast<uint64_t>(a)));
}

Outcome as_integer(double whole) {
  if (!std::isfinite(whole)) return faulted(Fault::kNotFinite);
  return whole >= -0x1p63 && whole < 0x1p63 ? valued(static_cast<int64_t>(whole)) : faulted(Fault::kOverflow);
}

// A step over floats. If `function` gives a double, so does the step: an infinity or a NaN that the caller passed goes
// through, but one that the step itself makes is a fault. Otherwise it gives an Outcome, which is an integer.
template <class Function>
constexpr OpInfo over_floats(std::string_view name, int operands, Function /*function*/) {
  constexpr bool kGivesFloat = std::is_same_v<std::invoke_result_t<Function, double, double>, double>;
  const auto compute = [](int64_t first, int64_t second) {
    const double a = to_real(first);
    const double b = to_real(second);
    const auto result = Function()(a, b);
    if constexpr (kGivesFloat) {
      const bool is_new = !std::isfinite(result) && std::isfinite(a) && std::isfinite(b);
      return is_new ? faulted(Fault::kNotFinite) : valued(to_bits(result));
    } else {
      return result;
    }
  };
  return {name, operands, compute, true, kGivesFloat, "floats"};
}

Outcome divide_floats(int64_t a, int64_t b) {
  constexpr OpInfo kUnchecked = over_floats("", 2, std::divides<double>());
  return to_real(b) == 0 ? faulted(Fault::kDivisionByZero) : kUnchecked.compute(a, b);
}

// The ops that the schema names, by their values.
constexpr auto kNamedOps = [] {
  std::array<OpInfo, static_cast<size_t>(Op::BitXor) + 1> ops{};
  const auto at = [&](Op op) -> OpInfo& { return ops.at(static_cast<size_t>(op)); };
  at(Op::Not) = {"", 1, [](int64_t a, int64_t) { return truth(a == 0); }};
  at(Op::NextPow2) = {"next_pow2", 1, next_pow2};
  at(Op::Add) = {"", 2, add};
  at(Op::Subtract) = {"", 2, subtract};
  at(Op::Multiply) = {"", 2, multiply};
  at(Op::Divide) = {"", 2, divide<Op::Divide>};
  at(Op::Modulo) = {"", 2, divide<Op::Modulo>};
  at(Op::CeilDivide) = {"cdiv", 2, divide<Op::CeilDivide>};
  at(Op::Min) = {"min", 2, [](int64_t a, int64_t b) { return valued(std::min(a, b)); }};
  at(Op::Max) = {"max", 2, [](int64_t a, int64_t b) { return valued(std::max(a, b)); }};
  at(Op::Less) = {"", 2, [](int64_t a, int64_t b) { return truth(a < b); }};
  at(Op::LessEqual) = {"", 2, [](int64_t a, int64_t b) { return truth(a <= b); }};
  at(Op::Equal) = {"", 2, [](int64_t a, int64_t b) { return truth(a == b); }};
  at(Op::NotEqual) = {"", 2, [](int64_t a, int64_t b) { return truth(a != b); }};
  at(Op::And) = at(Op::Or) = {"", 2};
  at(Op::Select) = {"", 3};
  at(Op::FloatScalar) = {.gives_float = true, .feature = "floats"};
  const auto to_float = [](int64_t a, int64_t) { return valued(to_bits(static_cast<double>(a))); };
  at(Op::ToFloat) = {"float", 1, to_float, false, true, "floats"};
  at(Op::FloatAdd) = over_floats("", 2, std::plus<double>());
  at(Op::FloatSubtract) = over_floats("", 2, std::minus<double>());
  at(Op::FloatMultiply) = over_floats("", 2, std::multiplies<double>());
  at(Op::FloatDivide) = {"", 2, divide_floats, true, true, "floats"};
  at(Op::FloatMin) = over_floats("", 2, [](double a, double b) { return std::isnan(b) ? b : std::min(a, b); });
  at(Op::FloatMax) = over_floats("", 2, [](double a, double b) { return std::isnan(b) ? b : std::max(a, b); });
  at(Op::FloatLess) = over_floats("", 2, [](double a, double b) { return truth(a < b); });
  at(Op::FloatLessEqual) = over_floats("", 2, [](double a, double b) { return truth(a <= b); });
  at(Op::FloatEqual) = over_floats("", 2, [](double a, double b) { return truth(a == b); });
  at(Op::DeviceCapability) = at(Op::DeviceShared) = {.feature = "device"};
  at(Op::Occupancy) = {.feature = "occupancy"};
  at(Op::Counter) = {.feature = "operator"};
  const auto over_bits = [](auto compute) { return OpInfo{.operands = 2, .compute = compute, .feature = "bits"}; };
  at(Op::ShiftLeft) = over_bits(shift_left);
  at(Op::ShiftRight) = over_bits(shift_right);
  at(Op::BitAnd) = over_bits([](int64_t a, int64_t b) { return valued(a & b); });
  at(Op::BitOr) = over_bits([](int64_t a, int64_t b) { return valued(a | b); });
  at(Op::BitXor) = over_bits([](int64_t a, int64_t b) { return valued(a ^ b); });
  return ops;
}();

constexpr size_t kFirstFunction = 128;

// The functions that need nothing but their row. A package holds a function's place in this list, so rows are only
// ever appended. A row that comes after a release has a feature of its own, so that an older runtime refuses just the
// kernels that use it.
constexpr std::array kFunctions{
    over_floats("sqrt", 1, [](double a, double) { return std::sqrt(a); }),
    over_floats("log2", 1, [](double a, double) { return std::log2(a); }),
    over_floats("pow", 2, [](double a, double b) { return std::pow(a, b); }),
    over_floats("floor", 1, [](double a, double) { return as_integer(std::floor(a)); }),
    over_floats("ceil", 1, [](double a, double) { return as_integer(std::ceil(a)); }),
    OpInfo{.function = "ilog2", .operands = 1, .compute = ilog2, .feature = "bits"},
};

}  // namespace

std::string_view describe(Fault fault) {
  switch (fault) {
    case Fault::kOverflow: return "overflows 64 bits";
    case Fault::kDivisionByZero: return "divides by zero";
    case Fault::kNoSuchAxis: return "names an axis that its tensor does not have";
    case Fault::kNotFinite: return "has no finite value";
    case Fault::kUndefined: return "has no value";
    case Fault::kOmitted: return "is known only from an output that was left out";
    case Fault::kNone: break;
  }
  return "has a value";
}

double round_float(double value, DType dtype) {
  if (dtype == DType::F64 || !std::isfinite(value) || value == 0) return value;
  if (dtype == DType::F32) return static_cast<float>(value);
  const bool is_half = dtype == DType::F16;
  const double step = std::ldexp(1, std::max(std::ilogb(value), is_half ? -14 : -126) - (is_half ? 10 : 7));
  return std::nearbyint(value / step) * step;
}

bool is_known(Op op) {
  const auto value = static_cast<size_t>(op);
  return value < kNamedOps.size() || value - kFirstFunction < kFunctions.size();
}

std::vector<Op> all_ops() {
  std::vector<Op> ops;
  for (size_t value = 0; value < kFirstFunction + kFunctions.size(); ++value) {
    if (is_known(static_cast<Op>(value))) ops.push_back(static_cast<Op>(value));
  }
  return ops;
}

const OpInfo& info(Op op) {
  const auto value = static_cast<size_t>(op);
  return value < kFirstFunction ? kNamedOps[value] : kFunctions[value - kFirstFunction];
}

}  // namespace crosswarp
