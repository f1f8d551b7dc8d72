// cvt, between every pair of integer and float types.
#include <algorithm>
#include <cmath>

#include "runtime/cpu/instructions/arithmetic/rounding.h"
#include "runtime/cpu/instructions/collectives/elements.h"

namespace crosswarp::cpu::arithmetic {
namespace {

// .ftz applies only to f32, as the source or as the destination.
Value* read_number(Op& op, size_t index, Type type, bool flushes) {
  return read_lanes(op, index, type, flushes && type == ptx::kF32).front();
}

Intrinsic::ID take_whole_rounding(Op& op) {
  if (op.take("rni")) return Intrinsic::rint;
  if (op.take("rzi")) return Intrinsic::trunc;
  if (op.take("rmi")) return Intrinsic::floor;
  return op.take("rpi") ? Intrinsic::ceil : Intrinsic::not_intrinsic;
}

Value* integer_to_integer(Op& op, Type to, Type from) {
  Builder& ir = op.ir;
  Value* x = op.read(1, from);
  if (op.take("sat")) {
    x = saturate(ir, resize(ir, x, 2 * std::max(to.bits, from.bits), from.is_signed()), to.bits, to.is_signed());
  }
  return resize(ir, x, to.bits, from.is_signed());
}

Value* float_to_integer(Op& op, Type to, Type from) {
  Builder& ir = op.ir;
  op.take("sat");  // It saturates anyway.
  const Intrinsic::ID rounding = take_whole_rounding(op);
  if (rounding == Intrinsic::not_intrinsic) op.refuse("it needs .rni, .rzi, .rmi or .rpi");
  Value* x = read_number(op, 1, from, op.take("ftz"));
  Value* whole = rounding == Intrinsic::trunc ? x : ir.CreateUnaryIntrinsic(rounding, x);
  Value* result = ir.CreateIntrinsic(to.is_signed() ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat,
                                     {ir.getIntNTy(to.bits), x->getType()}, {whole});
  // NaN gives zero, unless either side has 64 bits.
  if (to.bits < 64 && from.bits < 64) return result;
  return unless(ir, is_nan(ir, x), ir.getInt(llvm::APInt::getSignMask(to.bits)), result);
}

// A number that rounds to `to` as the integer itself would.
Value* integer_as_number(Builder& ir, Value* x, Type to, Type from, Rounding rounding) {
  const auto convert = [&](Value* value, llvm::Type* type) {
    return from.is_signed() ? ir.CreateSIToFP(value, type) : ir.CreateUIToFP(value, type);
  };
  const bool is_direct = rounding == Rounding::kNearest && to.bits > 16;
  if (is_direct) return convert(x, to.bits == 64 ? ir.getDoubleTy() : ir.getFloatTy());
  if (from.bits < 64) return convert(x, from.bits <= 16 ? ir.getFloatTy() : ir.getDoubleTy());
  Value* low = ir.CreateAnd(x, 0xFFFF'FFFF);
  return rounded_sum(ir, convert(ir.CreateSub(x, low), ir.getDoubleTy()), convert(low, ir.getDoubleTy()),
                     to.bits == 64 ? rounding : Rounding::kOdd);
}

Value* integer_to_float(Op& op, Type to, Type from) {
  op.take("ftz");  // No integer is subnormal.
  const Rounding rounding = take_rounding(op);
  Value* x = integer_as_number(op.ir, op.read(1, from), to, from, rounding);
  return encode(op.ir, op.take("sat") ? clamp_to_unit(op.ir, x) : x, to, rounding);
}

// .satfinite. The bits of an infinity follow those of the largest number.
Value* without_infinity(Builder& ir, Value* bits, Type type) {
  Value* infinity = encode(ir, llvm::ConstantFP::getInfinity(ir.getFloatTy()), type, Rounding::kNearest);
  return ir.CreateSub(bits, ir.CreateZExt(ir.CreateICmpEQ(ir.CreateAnd(bits, 0x7FFF), infinity), bits->getType()));
}

Value* float_to_float(Op& op, Type to, Type from) {
  Builder& ir = op.ir;
  const Intrinsic::ID whole = take_whole_rounding(op);
  const Rounding rounding = take_rounding(op);
  const bool flushes = op.take("ftz") && Type{to.kind, to.bits} != ptx::kF16;  // A GPU ignores it on the way to f16.
  const bool stays_finite = to.bits == 16 && op.take("satfinite");
  const std::string_view clamp = op.take_any({"sat", "relu"});
  // A NaN keeps its payload to or from f64, and where the conversion only moves bits.
  const bool only_moves =
      to == ptx::kF32 && (from == to || from == ptx::kBF16) && !flushes && whole == Intrinsic::not_intrinsic;
  const bool keeps_payload = to.bits == 64 || from.bits == 64 || only_moves;
  std::vector<Value*> lanes;
  for (size_t index = to.lanes; index > 0; --index) {
    Value* x = read_number(op, index, from, flushes);
    if (flushes && from == ptx::kBF16 && to == ptx::kF32) x = flush(ir, x, to);
    if (flushes && from == ptx::kF32 && keeps_payload) {
      x = ir.CreateBitCast(with_canonical_nan(ir, x, to_bits(ir, x)), x->getType());
    }
    if (whole != Intrinsic::not_intrinsic) x = ir.CreateUnaryIntrinsic(whole, x);
    if (!clamp.empty()) x = clamp == "sat" ? clamp_to_unit(ir, x) : clamp_to_positive(ir, x);
    if (flushes && to == ptx::kF32 && from.bits == 64) x = flush_result(ir, x, to, rounding);
    Value* bits = encode(ir, x, to, rounding);
    if (stays_finite) bits = without_infinity(ir, bits, to);
    lanes.push_back(keeps_payload ? bits : with_canonical_nan(ir, x, bits));
  }
  return join_lanes(ir, lanes);
}

// With .rna, ties round away from zero. A NaN is truncated, and .satfinite lowers its bits as it does those of an
// infinity.
Value* float_to_tf32(Op& op) {
  constexpr uint32_t kStep = 0x2000;
  Builder& ir = op.ir;
  const std::string_view rounding = op.take_any({"rna", "rn", "rz"});
  if (rounding.empty()) op.refuse("it needs .rna, .rn or .rz");
  const auto is_finite = [&](Value* bits) {
    return ir.CreateICmpULT(ir.CreateAnd(bits, 0x7FFF'FFFF), ir.getInt32(0x7F80'0000));
  };
  Value* x = op.read(1, ptx::kF32);
  Value* bits = to_bits(ir, op.take("relu") ? clamp_to_positive(ir, x) : x);
  Value* bias = ir.getInt32(rounding == "rna" ? kStep / 2 : 0);
  if (rounding == "rn")
    bias = ir.CreateAdd(ir.CreateAnd(ir.CreateUDiv(bits, ir.getInt32(kStep)), 1), ir.getInt32((kStep / 2) - 1));
  bits = ir.CreateAnd(ir.CreateSelect(is_finite(bits), ir.CreateAdd(bits, bias), bits), ~(kStep - 1));
  if (op.take("satfinite")) bits = ir.CreateSelect(is_finite(bits), bits, ir.CreateSub(bits, ir.getInt32(kStep)));
  return rounding == "rna" ? bits : ir.CreateSelect(is_nan(ir, x), ir.getInt32(INT32_MAX & ~(kStep - 1)), bits);
}

// To the nearest even, and no further than the largest number.
uint8_t to_small_float(Element element, float x) {
  if (std::isnan(x)) return 0x7F;
  const bool is_e4m3 = element == Element::kE4M3;
  const int fraction = is_e4m3 ? 3 : 2;
  const int least = is_e4m3 ? -6 : -14;
  const float size = std::min(std::abs(x), is_e4m3 ? 448.0F : 57344.0F);
  const int exponent = std::max(std::ilogb(size), least);
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(size, fraction - exponent)));
  return (std::signbit(x) ? 0x80 : 0) + ((exponent - least) << fraction) + steps;
}

// To or from a pair of 8-bit floats, once that is taken.
void convert_small_floats(Op& op, Element element, bool narrows) {
  Builder& ir = op.ir;
  const Type wide = op.take_type();
  const bool is_known = wide.is_float() && wide.width() == 32 && (narrows || wide.lanes == 2);
  if (!is_known || !op.take("rn") || op.take("satfinite") != narrows) op.refuse("there is no such conversion");
  const bool clamps = op.take("relu");
  op.expect_operands(wide.lanes == 1 ? 3 : 2);
  Value* format = ir.getInt8(static_cast<uint8_t>(element));
  std::vector<Value*> lanes;
  for (unsigned lane = 0; lane < 2; ++lane) {
    Value* x = !narrows ? op.call(float_of, {format, field(ir, op.read(1, ptx::kB16), 8 * lane, 8)}, Effects::kNone)
               : wide.lanes == 1 ? op.read(2 - lane, wide)
                                 : read_lanes(op, 1, wide, false)[lane];
    if (clamps) x = clamp_to_positive(ir, x);
    lanes.push_back(narrows ? op.call(to_small_float, {format, x}, Effects::kNone)
                            : with_canonical_nan(ir, x, encode(ir, x, wide, Rounding::kNearest)));
  }
  op.write(0, join_lanes(ir, lanes), narrows ? ptx::kB16 : wide);
}

// Shifts two saturated integers into the low bits of a third.
void pack(Op& op) {
  Builder& ir = op.ir;
  const std::string_view name = op.take_any({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  if (name.empty() || !op.take("sat") || !op.take("s32")) op.refuse("it needs .sat, a narrow integer type and .s32");
  const unsigned bits = name.ends_with("16") ? 16 : name[1] - '0';
  op.expect_operands(bits == 16 ? 3 : 4);
  Value* packed = bits == 16 ? ir.getInt32(0) : op.read(3, take_word(op));
  for (const size_t index : {1, 2}) {
    Value* clamped = saturate(ir, op.read(index, ptx::kS32), bits, name[0] == 's');
    packed = ir.CreateOr(ir.CreateShl(packed, bits), ir.CreateAnd(clamped, (1U << bits) - 1));
  }
  op.write(0, packed, ptx::kU32);
}

void convert(Op& op) {
  if (op.take("pack")) {
    pack(op);
    return;
  }
  if (const std::string_view small = op.take_any({"e4m3x2", "e5m2x2"}); !small.empty())
    return convert_small_floats(op, small == "e4m3x2" ? Element::kE4M3 : Element::kE5M2,
                                op.instruction().modifiers.back() != small);
  const Type to = op.peek_type().is_integer() || op.peek_type() == ptx::kPred ? take_integer(op) : op.take_type();
  const Type from = op.peek_type().is_float() ? op.take_type() : take_integer(op);
  const bool is_tf32 = to.kind == Type::Kind::kTf32;
  if (from.lanes > 1 || (to.lanes > 1 && to.bits != 16) || ((to.lanes > 1 || is_tf32) && from != ptx::kF32))
    op.refuse("there is no such conversion");
  op.expect_operands(1 + to.lanes);
  if (is_tf32) {
    op.write(0, float_to_tf32(op), to);
  } else if (to.is_float()) {
    op.write(0, (from.is_float() ? float_to_float : integer_to_float)(op, to, from), to);
  } else {
    op.write(0, (from.is_float() ? float_to_integer : integer_to_integer)(op, to, from), to);
  }
}

}  // namespace

void add_conversions(InstructionTable& table) { table["cvt"] = convert; }

}  // namespace crosswarp::cpu::arithmetic
