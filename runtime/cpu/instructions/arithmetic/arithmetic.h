// The helpers that the arithmetic families share. All of these only emit IR, and keep no state.
//
// Where the ISA leaves a result open, or a GPU departs from it, the result is the one that tests/differential recorded.
#pragma once

#include "runtime/cpu/instructions/families.h"

namespace crosswarp::cpu::arithmetic {

using Builder = llvm::IRBuilder<>;
namespace Intrinsic = llvm::Intrinsic;

// The float forms of add, sub, mul, mad, div, abs, neg, min and max. add_integers registers those opcodes, and
// sends their float forms here.
void translate_float(Op& op);

llvm::CmpInst::Predicate take_comparison(Op& op, Type type);

inline Value* constant_like(Value* value, int64_t number) {
  return llvm::ConstantInt::get(value->getType(), number, true, true);
}

inline Type take_integer(Op& op) {
  const Type type = op.take_type();
  if (!type.is_integer() || type.bits > 64 || type.lanes > 1) op.refuse("it needs an integer type of at most 64 bits");
  return type;
}

inline Type take_word(Op& op) {
  const Type type = op.take_type();
  if (!type.is_integer() || type.bits != 32) op.refuse("it needs a 32-bit integer type");
  return type;
}

inline Value* resize(Builder& ir, Value* value, unsigned bits, bool is_signed) {
  return ir.CreateIntCast(value, ir.getIntNTy(bits), is_signed);
}

// `bits` bits of `value`, from bit `start` up.
inline Value* field(Builder& ir, Value* value, unsigned start, unsigned bits) {
  return ir.CreateTrunc(start == 0 ? value : ir.CreateLShr(value, start), ir.getIntNTy(bits));
}

inline Value* lesser(Builder& ir, Value* a, Value* b, bool is_signed) {
  return ir.CreateBinaryIntrinsic(is_signed ? Intrinsic::smin : Intrinsic::umin, a, b);
}

inline Value* greater(Builder& ir, Value* a, Value* b, bool is_signed) {
  return ir.CreateBinaryIntrinsic(is_signed ? Intrinsic::smax : Intrinsic::umax, a, b);
}

inline Value* absolute(Builder& ir, Value* value) {
  return ir.CreateBinaryIntrinsic(Intrinsic::abs, value, ir.getFalse());
}

// Clamps a signed value to the range of a narrower integer.
inline Value* saturate(Builder& ir, Value* value, unsigned bits, bool is_signed) {
  const unsigned width = value->getType()->getIntegerBitWidth();
  const llvm::APInt most = llvm::APInt::getLowBitsSet(width, is_signed ? bits - 1 : bits);
  Value* least = ir.getInt(is_signed ? ~most : llvm::APInt(width, 0));
  return greater(ir, lesser(ir, value, ir.getInt(most), true), least, true);
}

}  // namespace crosswarp::cpu::arithmetic
