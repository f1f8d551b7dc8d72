#include "runtime/cpu/instructions/arithmetic/rounding.h"

#include <llvm/IR/MDBuilder.h>

namespace crosswarp::cpu::arithmetic {
namespace {

bool is_bfloat(Type type) { return type.kind == Type::Kind::kBFloat; }

double least_normal(Type type) {
  if (type.bits == 64) return 0x1p-1022;
  return type.bits == 32 || is_bfloat(type) ? 0x1p-126 : 0x1p-14;
}

// From a double to a float, or from a float to 16 bits.
Value* nearest_narrower(Builder& ir, Value* x, Type type) {
  if (!is_bfloat(type)) return to_bits(ir, ir.CreateFPTrunc(x, type.bits == 32 ? ir.getFloatTy() : ir.getHalfTy()));
  Value* bits = to_bits(ir, x);
  Value* bias = ir.CreateAdd(ir.CreateAnd(ir.CreateLShr(bits, 16), 1), ir.getInt32(0x7FFF));
  return field(ir, ir.CreateAdd(bits, bias), 16, 16);
}

// Moves the bits of the nearest number to the neighbour that `rounding` wants. `error` is what rounding took off.
Value* redirect(Builder& ir, Value* nearest, Value* error, Rounding rounding) {
  const auto one_if = [&](Value* condition) { return ir.CreateZExt(condition, nearest->getType()); };
  Value* negative = ir.CreateIsNeg(nearest);
  Value* too_high = ir.CreateFCmpOLT(error, real_like(error, 0));
  Value* too_low = ir.CreateFCmpOGT(error, real_like(error, 0));
  Value* inexact = ir.CreateOr(too_high, too_low);
  Value* truncated = ir.CreateSub(nearest, one_if(ir.CreateSelect(negative, too_low, too_high)));
  if (rounding == Rounding::kZero) return truncated;
  if (rounding == Rounding::kOdd) return ir.CreateOr(truncated, one_if(inexact));
  Value* outwards = rounding == Rounding::kDown ? negative : ir.CreateNot(negative);
  return ir.CreateAdd(truncated, one_if(ir.CreateAnd(inexact, outwards)));
}

}  // namespace

Rounding take_rounding(Op& op) {
  const std::string_view name = op.take_any({"rn", "rz", "rm", "rp"});
  if (name == "rz") return Rounding::kZero;
  if (name == "rm") return Rounding::kDown;
  return name == "rp" ? Rounding::kUp : Rounding::kNearest;
}

// LLVM's own bfloat is avoided: its conversions are calls on some hosts, and flush subnormals on others.
Value* decode(Builder& ir, Value* bits, Type type) {
  if (type.bits > 16) return ir.CreateBitCast(bits, type.bits == 64 ? ir.getDoubleTy() : ir.getFloatTy());
  if (is_bfloat(type)) return ir.CreateBitCast(ir.CreateShl(resize(ir, bits, 32, false), 16), ir.getFloatTy());
  return ir.CreateFPExt(ir.CreateBitCast(bits, ir.getHalfTy()), ir.getFloatTy());
}

Value* unless(Builder& ir, Value* condition, Value* rare, Value* usual) {
  Value* result = ir.CreateSelect(condition, rare, usual);
  if (auto* select = llvm::dyn_cast<llvm::SelectInst>(result)) {
    select->setMetadata(llvm::LLVMContext::MD_prof, llvm::MDBuilder(ir.getContext()).createUnlikelyBranchWeights());
  }
  return result;
}

Value* flush(Builder& ir, Value* x, Type type) {
  Value* tiny = ir.CreateFCmpOLT(magnitude(ir, x), real_like(x, least_normal(type)));
  // Zeros are common, so they are kept off the rare branch.
  Value* subnormal = ir.CreateAnd(tiny, ir.CreateFCmpONE(x, real_like(x, 0)));
  return unless(ir, subnormal, ir.CreateCopySign(real_like(x, 0), x), x);
}

// As in IEEE 754, a result is tiny if rounding it with an unbounded exponent gives less than the least normal number.
Value* flush_result(Builder& ir, Value* x, Type type, Rounding rounding) {
  if (x->getType()->getScalarSizeInBits() <= type.bits) return flush(ir, x, type);
  const double least = least_normal(type);
  const double step = least * (type.bits == 32 ? 0x1p-24 : is_bfloat(type) ? 0x1p-8 : 0x1p-11);
  const auto is_tiny = [&](Value* size, Rounding outwards) {
    if (rounding == outwards) return ir.CreateFCmpOLE(size, real_like(x, least - step));
    return ir.CreateFCmpOLT(size, real_like(x, rounding == Rounding::kNearest ? least - (step / 2) : least));
  };
  Value* tiny = ir.CreateAnd(is_tiny(x, Rounding::kUp), is_tiny(ir.CreateFNeg(x), Rounding::kDown));
  return ir.CreateSelect(tiny, ir.CreateCopySign(real_like(x, 0), x), x);
}

std::vector<Value*> read_lanes(Op& op, size_t index, Type type, bool flushes) {
  Builder& ir = op.ir;
  std::vector<Value*> lanes;
  if (type.bits == 16 || type.lanes > 1) {
    Value* bits = op.read(index, {Type::Kind::kBits, type.width()});
    for (unsigned lane = 0; lane < type.lanes; ++lane)
      lanes.push_back(decode(ir, field(ir, bits, type.bits * lane, type.bits), type));
  } else {
    lanes.push_back(op.read(index, type));
  }
  if (flushes) {
    for (Value*& lane : lanes) lane = flush(ir, lane, type);
  }
  return lanes;
}

Value* rounded_sum(Builder& ir, Value* a, Value* b, Rounding rounding) {
  Value* sum = ir.CreateFAdd(a, b);
  if (rounding == Rounding::kNearest) return sum;
  // Knuth's two-sum.
  Value* b_part = ir.CreateFSub(sum, a);
  Value* error = ir.CreateFAdd(ir.CreateFSub(a, ir.CreateFSub(sum, b_part)), ir.CreateFSub(b, b_part));
  return ir.CreateBitCast(redirect(ir, to_bits(ir, sum), error, rounding), sum->getType());
}

Value* encode(Builder& ir, Value* x, Type type, Rounding rounding) {
  const unsigned bits = x->getType()->getScalarSizeInBits();
  if (bits <= type.bits) return to_bits(ir, bits < type.bits ? ir.CreateFPExt(x, ir.getDoubleTy()) : x);
  if (bits == 64 && type.bits == 16) x = decode(ir, encode(ir, x, ptx::kF32, Rounding::kOdd), ptx::kF32);
  Value* nearest = nearest_narrower(ir, x, type);
  if (rounding == Rounding::kNearest) return nearest;
  return redirect(ir, nearest, ir.CreateFSub(x, ir.CreateFPExt(decode(ir, nearest, type), x->getType())), rounding);
}

Value* with_canonical_nan(Builder& ir, Value* x, Value* bits) {
  Value* nan = ir.getInt(llvm::APInt::getSignedMaxValue(bits->getType()->getIntegerBitWidth()));
  if (!bits->getType()->isIntegerTy(32)) return unless(ir, is_nan(ir, x), nan, bits);
  // Chosen as a float, it can stay in a float register.
  return to_bits(ir, unless(ir, is_nan(ir, x), decode(ir, nan, ptx::kF32), decode(ir, bits, ptx::kF32)));
}

Value* clamp_to_unit(Builder& ir, Value* x) {
  x = ir.CreateSelect(ir.CreateFCmpOGT(x, real_like(x, 0)), x, real_like(x, 0));
  return ir.CreateSelect(ir.CreateFCmpOLT(x, real_like(x, 1)), x, real_like(x, 1));
}

Value* clamp_to_positive(Builder& ir, Value* x) {
  return ir.CreateSelect(ir.CreateFCmpOLE(x, real_like(x, 0)), real_like(x, 0), x);
}

Value* join_lanes(Builder& ir, llvm::ArrayRef<Value*> lanes) {
  const unsigned bits = lanes.front()->getType()->getIntegerBitWidth();
  const auto width = static_cast<unsigned>(bits * lanes.size());
  Value* joined = resize(ir, lanes.front(), width, false);
  for (size_t lane = 1; lane < lanes.size(); ++lane) {
    joined = ir.CreateOr(joined, ir.CreateShl(resize(ir, lanes[lane], width, false), bits * lane));
  }
  return joined;
}

}  // namespace crosswarp::cpu::arithmetic
