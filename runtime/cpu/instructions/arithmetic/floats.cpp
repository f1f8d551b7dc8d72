// Float arithmetic, in every format.
#include <cfenv>
#include <cmath>

#include "runtime/cpu/instructions/arithmetic/rounding.h"

namespace crosswarp::cpu::arithmetic {
namespace {

using Inputs = llvm::ArrayRef<Value*>;

constexpr uint64_t kQuietBit = uint64_t{1} << 51;
constexpr uint64_t kInvalidDouble = 0xFFF8'0000'0000'0000;

Type take_float(Op& op) {
  const Type type = op.take_type();
  if (!type.is_float()) op.refuse("it needs a float type");
  return type;
}

// What every instruction here has in common: its type, its lanes, and what is done to its inputs and result.
class FloatOp {
 public:
  explicit FloatOp(Op& op)
      : op(op),
        ir(op.ir),
        type(take_float(op)),
        rounding(take_rounding(op)),
        flushes(op.take("ftz") && type.bits < 64),
        clamp_(op.take_any({"sat", "relu"})),
        narrow_type_(type != ptx::kF32
                         ? type
                         : op.take_choice<Type>({{"f16", ptx::kF16}, {"bf16", ptx::kBF16}}).value_or(type)) {
    // ptxas accepts fma.rz.bf16, but the code that it makes gives wrong results.
    if (type.bits == 16 && rounding != Rounding::kNearest) op.refuse("16-bit arithmetic rounds only to nearest");
  }

  Op& op;
  Builder& ir;
  const Type type;
  const Rounding rounding;
  const bool flushes;

  // `compute` gives a lane's result: exactly, or closely enough that `rounding` it to `type` is still correct.
  void each_lane(size_t count, llvm::function_ref<Value*(Inputs)> compute) const {
    op.expect_operands(1 + count);
    std::vector<std::vector<Value*>> operands;
    for (size_t index = 1; index <= count; ++index)
      operands.push_back(read_lanes(op, index, index < count ? narrow_type_ : type, flushes));
    std::vector<Value*> lanes;
    for (unsigned lane = 0; lane < type.lanes; ++lane) {
      llvm::SmallVector<Value*, 3> inputs;
      for (const auto& operand : operands) inputs.push_back(operand[lane]);
      lanes.push_back(finish(compute(inputs), inputs));
    }
    op.write(0, join_lanes(ir, lanes), type);
  }

 private:
  Value* finish(Value* x, Inputs inputs) const {
    if (!clamp_.empty()) x = clamp_ == "sat" ? clamp_to_unit(ir, x) : clamp_to_positive(ir, x);
    if (type.bits == 64) return to_bits(ir, unless(ir, is_nan(ir, x), double_nan(inputs), x));
    return with_canonical_nan(ir, x, encode(ir, flushes ? flush_result(ir, x, type, rounding) : x, type, rounding));
  }

  // An f64 NaN is passed on, quieted. Of several, b's wins, then c's, then a's; but a dividend's comes first.
  Value* double_nan(Inputs inputs) const {
    llvm::SmallVector<Value*, 3> weakest_first(inputs);
    std::reverse(weakest_first.begin() + (op.opcode() == "div" ? 0 : 1), weakest_first.end());
    Value* nan = ir.getInt64(kInvalidDouble);
    for (Value* input : weakest_first) nan = ir.CreateSelect(is_nan(ir, input), to_bits(ir, input), nan);
    return ir.CreateBitCast(ir.CreateOr(nan, kQuietBit), ir.getDoubleTy());
  }

  std::string_view clamp_;
  Type narrow_type_;  // Of all inputs but the last, which differs in a sum of mixed precision.
};

// ---- Correctly rounded ----

enum class Operation : uint8_t { kAdd, kMultiply, kFused, kDivide, kRoot };

// `volatile` keeps the arithmetic between the two changes of mode.
double directed_double(Operation operation, Rounding rounding, double a, double b, double c) {
  const volatile double x = a;
  volatile double result = 0;
  std::fesetround(rounding == Rounding::kZero ? FE_TOWARDZERO : rounding == Rounding::kUp ? FE_UPWARD : FE_DOWNWARD);
  switch (operation) {
    case Operation::kAdd: result = x + b; break;
    case Operation::kMultiply: result = x * b; break;
    case Operation::kFused: result = std::fma(x, b, c); break;
    case Operation::kDivide: result = x / b; break;
    case Operation::kRoot: result = std::sqrt(x); break;
  }
  std::fesetround(FE_TONEAREST);
  return result;
}

Value* nearest(Builder& ir, Operation operation, Inputs x) {
  if (operation == Operation::kAdd) return ir.CreateFAdd(x[0], x[1]);
  if (operation == Operation::kMultiply) return ir.CreateFMul(x[0], x[1]);
  if (operation == Operation::kDivide) return ir.CreateFDiv(x[0], x[1]);
  return ir.CreateIntrinsic(operation == Operation::kFused ? Intrinsic::fma : Intrinsic::sqrt, {x[0]->getType()}, x);
}

// Works in a format that is more than twice as wide as the result's. There a product is exact, and a quotient or a root
// cannot come close enough to a boundary to be rounded wrongly; a sum can, and so is rounded to odd.
Value* in_wider_format(const FloatOp& f, Operation operation, Inputs inputs) {
  Builder& ir = f.ir;
  const bool is_half = f.type.bits == 16 && f.type.kind == Type::Kind::kFloat;
  llvm::SmallVector<Value*, 3> x;
  for (Value* input : inputs) x.push_back(is_half ? input : ir.CreateFPExt(input, ir.getDoubleTy()));
  if (operation != Operation::kAdd && operation != Operation::kFused) return nearest(ir, operation, x);
  Value* a = operation == Operation::kFused ? ir.CreateFMul(x[0], x[1]) : x[0];
  if (f.rounding != Rounding::kDown) return rounded_sum(ir, a, x.back(), Rounding::kOdd);
  // Rounding down, terms that cancel give -0.
  Value* sum = rounded_sum(ir, a, x.back(), Rounding::kOdd);
  Value* zero = ir.CreateAnd(ir.CreateOr(to_bits(ir, a), to_bits(ir, x.back())), to_bits(ir, real_like(a, -0.0)));
  return ir.CreateSelect(ir.CreateFCmpOEQ(sum, real_like(sum, 0)), ir.CreateBitCast(zero, sum->getType()), sum);
}

// .ftz also flushes a result that becomes normal only by being rounded as a subnormal. Doubling the result detects
// that.
Value* nearest_or_zero(Builder& ir, Operation operation, Inputs x) {
  llvm::SmallVector<Value*, 3> doubled(x);
  for (size_t index = 0; index < x.size(); index += 2) doubled[index] = ir.CreateFAdd(x[index], x[index]);
  Value* result = nearest(ir, operation, x);
  Value* twice = magnitude(ir, nearest(ir, operation, doubled));
  Value* rounded_up = ir.CreateFCmpOEQ(twice, real_like(twice, 0x1.FFFFFEp-126));
  return unless(ir, rounded_up, ir.CreateCopySign(real_like(result, 0), result), result);
}

Value* correctly_rounded(const FloatOp& f, Operation operation, Inputs x) {
  Builder& ir = f.ir;
  if (f.type.bits == 64) {
    if (f.rounding == Rounding::kNearest) return nearest(ir, operation, x);
    Value* what = ir.getInt8(static_cast<uint8_t>(operation));
    Value* how = ir.getInt8(static_cast<uint8_t>(f.rounding));
    return f.op.call(directed_double, {what, how, x[0], x[x.size() > 1 ? 1 : 0], x.back()}, Effects::kNone);
  }
  const bool rounds_twice = operation == Operation::kFused && f.type.bits == 16;
  if (f.rounding != Rounding::kNearest || rounds_twice) return in_wider_format(f, operation, x);
  // A tiny sum is exact, and a root is never tiny.
  const bool may_round_up =
      f.flushes && f.type.bits == 32 && operation != Operation::kAdd && operation != Operation::kRoot;
  return may_round_up ? nearest_or_zero(ir, operation, x) : nearest(ir, operation, x);
}

template <Operation kOperation, size_t kInputs>
void exact(Op& op) {
  const FloatOp f(op);
  f.each_lane(kInputs, [&](Inputs x) { return correctly_rounded(f, kOperation, x); });
}

void subtract(Op& op) {
  const FloatOp f(op);
  f.each_lane(2, [&](Inputs x) { return correctly_rounded(f, Operation::kAdd, {x[0], f.ir.CreateFNeg(x[1])}); });
}

// ---- Approximate. Each is as close as the host makes easy, which is within the ISA's error. ----

void divide_floats(Op& op) {
  const std::string_view accuracy = op.take_any({"approx", "full"});
  const FloatOp f(op);
  Builder& ir = op.ir;
  f.each_lane(2, [&](Inputs x) {
    if (accuracy.empty()) return correctly_rounded(f, Operation::kDivide, x);
    if (accuracy == "full") return ir.CreateFDiv(x[0], x[1]);
    // It multiplies by a reciprocal that has been flushed.
    Value* huge = ir.CreateFCmpOGT(magnitude(ir, x[1]), real_like(x[1], 0x1p126));
    return ir.CreateFDiv(x[0], ir.CreateSelect(huge, ir.CreateCopySign(real_like(x[1], INFINITY), x[1]), x[1]));
  });
}

Value* inverse(Builder& ir, Value* x) { return ir.CreateFDiv(real_like(x, 1), x); }

Value* inverse_root(Builder& ir, Value* x) {
  return inverse(ir, ir.CreateUnaryIntrinsic(Intrinsic::sqrt, ir.CreateFPExt(x, ir.getDoubleTy())));
}

// rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 neither read nor write the lower word.
bool translate_coarse_double(Op& op, Value* (*function)(Builder&, Value*)) {
  if (op.peek_type() != ptx::kF64 || !op.take("ftz")) return false;
  Builder& ir = op.ir;
  op.expect_operands(2);
  const Type type = op.take_type();
  constexpr uint64_t kUpperWord = 0xFFFF'FFFF'0000'0000;
  Value* x = ir.CreateBitCast(ir.CreateAnd(to_bits(ir, op.read(1, type)), kUpperWord), ir.getDoubleTy());
  Value* result = flush(ir, function(ir, flush(ir, x, type)), type);
  op.write(0, ir.CreateAnd(with_canonical_nan(ir, result, to_bits(ir, result)), kUpperWord), type);
  return true;
}

void reciprocal(Op& op) {
  const bool approximate = op.take("approx");
  if (approximate && translate_coarse_double(op, inverse)) return;
  const FloatOp f(op);
  f.each_lane(1, [&](Inputs x) {
    return approximate ? inverse(f.ir, x[0]) : correctly_rounded(f, Operation::kDivide, {real_like(x[0], 1), x[0]});
  });
}

void root(Op& op) {
  op.take("approx");
  exact<Operation::kRoot, 1>(op);
}

void reciprocal_root(Op& op) {
  op.take("approx");
  if (translate_coarse_double(op, inverse_root)) return;
  FloatOp(op).each_lane(1, [&](Inputs x) { return inverse_root(op.ir, x[0]); });
}

// A GPU flushes a subnormal angle even without .ftz.
float host_sine(float x) { return std::sin(std::fpclassify(x) == FP_SUBNORMAL ? x * 0 : x); }
float host_cosine(float x) { return std::cos(x); }
float host_power_of_two(float x) { return std::exp2(x); }
float host_logarithm(float x) { return std::log2(x); }
float host_tanh(float x) { return std::tanh(x); }

template <float (*Function)(float)>
void transcendental(Op& op) {
  op.take("approx");
  const FloatOp f(op);
  if (f.type.bits == 64) op.refuse("it has no f64 form");
  f.each_lane(1, [&](Inputs x) { return op.call(Function, x, Effects::kNone); });
}

// ---- Without rounding ----

void change_float_sign(Op& op) {
  FloatOp(op).each_lane(
      1, [&](Inputs x) { return op.opcode() == "abs" ? magnitude(op.ir, x[0]) : op.ir.CreateFNeg(x[0]); });
}

void float_extreme(Op& op) {
  Builder& ir = op.ir;
  const bool is_min = op.opcode() == "min";
  const bool keeps_nan = op.take("NaN");
  const bool of_magnitudes = op.take("abs");
  const bool combines_signs = op.take("xorsign");
  const Intrinsic::ID choose = keeps_nan ? (is_min ? Intrinsic::minimum : Intrinsic::maximum)
                                         : (is_min ? Intrinsic::minimumnum : Intrinsic::maximumnum);
  FloatOp(op).each_lane(op.operand_count() > 3 ? 3 : 2, [&](Inputs x) {
    const auto input = [&](size_t index) { return of_magnitudes ? magnitude(ir, x[index]) : x[index]; };
    Value* chosen = input(0);
    for (size_t index = 1; index < x.size(); ++index) chosen = ir.CreateBinaryIntrinsic(choose, chosen, input(index));
    if (!combines_signs) return chosen;
    return ir.CreateCopySign(chosen,
                             ir.CreateBitCast(ir.CreateXor(to_bits(ir, x[0]), to_bits(ir, x[1])), chosen->getType()));
  });
}

Type take_single_or_double(Op& op) {
  const Type type = op.take_type();
  if (type != ptx::kF32 && type != ptx::kF64) op.refuse("it needs .f32 or .f64");
  return type;
}

void copy_sign(Op& op) {
  op.expect_operands(3);
  const Type type = take_single_or_double(op);
  op.write(0, op.ir.CreateCopySign(op.read(2, type), op.read(1, type)), type);
}

void test_class(Op& op) {
  static const std::pair<std::string_view, llvm::FPClassTest> classes[] = {
      {"finite", llvm::fcFinite},  {"infinite", llvm::fcInf},        {"number", ~llvm::fcNan},
      {"notanumber", llvm::fcNan}, {"subnormal", llvm::fcSubnormal}, {"normal", llvm::fcNormal | llvm::fcZero},
  };
  op.expect_operands(2);
  Value* x = op.read(1, take_single_or_double(op));
  const auto test = op.take_choice<llvm::FPClassTest>(classes);
  if (!test) op.refuse("it names no class of number");
  op.write(0, op.ir.createIsFPClass(x, *test), ptx::kPred);
}

}  // namespace

void translate_float(Op& op) {
  static const InstructionTable forms = {
      {"add", exact<Operation::kAdd, 2>},   {"sub", subtract},      {"mul", exact<Operation::kMultiply, 2>},
      {"mad", exact<Operation::kFused, 3>}, {"div", divide_floats}, {"abs", change_float_sign},
      {"neg", change_float_sign},           {"min", float_extreme}, {"max", float_extreme},
  };
  forms.at(op.opcode())(op);
}

void add_floats(InstructionTable& table) {
  table["fma"] = exact<Operation::kFused, 3>;
  table["rcp"] = reciprocal;
  table["sqrt"] = root;
  table["rsqrt"] = reciprocal_root;
  table["ex2"] = transcendental<host_power_of_two>;
  table["lg2"] = transcendental<host_logarithm>;
  table["sin"] = transcendental<host_sine>;
  table["cos"] = transcendental<host_cosine>;
  table["tanh"] = transcendental<host_tanh>;
  table["copysign"] = copy_sign;
  table["testp"] = test_class;
}

}  // namespace crosswarp::cpu::arithmetic
