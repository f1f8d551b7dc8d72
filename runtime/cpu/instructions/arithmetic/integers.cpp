// Integer arithmetic, with and without carries.
#include "runtime/cpu/instructions/arithmetic/arithmetic.h"

namespace crosswarp::cpu::arithmetic {
namespace {

// a + b, with .cc and the carry of addc. As in the hardware, a - b is a + ~b + 1, so the flag is clear on a borrow.
Value* sum(Op& op, Value* a, Value* b, bool subtracts) {
  Builder& ir = op.ir;
  const bool reads_carry = op.opcode().ends_with('c');
  const bool writes_carry = op.take("cc");
  if (!reads_carry && !writes_carry) {
    if (!op.take("sat")) return subtracts ? ir.CreateSub(a, b) : ir.CreateAdd(a, b);
    return ir.CreateBinaryIntrinsic(subtracts ? Intrinsic::ssub_sat : Intrinsic::sadd_sat, a, b);
  }
  Value* carry = ir.getInt1(subtracts);
  if (reads_carry) carry = ir.CreateLoad(ir.getInt1Ty(), op.carry());
  Value* partial = ir.CreateAdd(a, subtracts ? ir.CreateNot(b) : b);
  Value* total = ir.CreateAdd(partial, ir.CreateZExt(carry, a->getType()));
  if (writes_carry) {
    ir.CreateStore(ir.CreateOr(ir.CreateICmpULT(partial, a), ir.CreateICmpULT(total, partial)), op.carry());
  }
  return total;
}

// For the instructions that also take a pair of 16-bit integers, which `compute` is given as a vector.
void with_pairs(Op& op, llvm::function_ref<Value*(Value*, Value*, Type)> compute) {
  op.expect_operands(3);
  const Type type = op.peek_type().lanes > 1 ? op.take_type() : take_integer(op);
  llvm::Type* lanes = type.lanes > 1 ? llvm::FixedVectorType::get(op.ir.getInt16Ty(), 2) : op.type_of(type);
  op.write(0, compute(op.ir.CreateBitCast(op.read(1, type), lanes), op.ir.CreateBitCast(op.read(2, type), lanes), type),
           type);
}

void add_or_subtract(Op& op) {
  with_pairs(op, [&](Value* a, Value* b, Type) { return sum(op, a, b, op.opcode().starts_with("sub")); });
}

// Writes a product, after adding the fourth operand if this is a mad.
void write_product(Op& op, Value* product, Type type) {
  const bool adds = op.opcode().starts_with("mad");
  op.expect_operands(adds ? 4 : 3);
  op.write(0, adds ? sum(op, product, op.read(3, type), false) : product, type);
}

Value* wide_product(Builder& ir, Value* a, Value* b, Type type) {
  return ir.CreateMul(resize(ir, a, 2 * type.bits, type.is_signed()), resize(ir, b, 2 * type.bits, type.is_signed()));
}

void multiply(Op& op) {
  Builder& ir = op.ir;
  const Type type = take_integer(op);
  Value* a = op.read(1, type);
  Value* b = op.read(2, type);
  if (type.bits < 64 && op.take("wide")) {
    write_product(op, wide_product(ir, a, b, type), {type.kind, 2 * type.bits});
  } else if (op.take_either("hi", "lo")) {
    write_product(op, field(ir, wide_product(ir, a, b, type), type.bits, type.bits), type);
  } else {
    write_product(op, ir.CreateMul(a, b), type);
  }
}

void multiply24(Op& op) {
  Builder& ir = op.ir;
  const Type type = take_word(op);
  Value* product = wide_product(ir, field(ir, op.read(1, type), 0, 24), field(ir, op.read(2, type), 0, 24), type);
  write_product(op, field(ir, product, op.take_either("hi", "lo") ? 16 : 0, 32), type);
}

// Division by zero gives all ones, and the least number over -1 wraps. Both would trap on the host.
void divide(Op& op) {
  Builder& ir = op.ir;
  op.expect_operands(3);
  const Type type = take_integer(op);
  Value* a = ir.CreateFreeze(op.read(1, type));
  Value* b = op.read(2, type);
  if (!llvm::isa<llvm::ConstantInt>(b)) b = ir.CreateFreeze(b);
  Value* all_ones = constant_like(a, -1);
  Value* by_zero = ir.CreateIsNull(b);
  Value* traps = by_zero;
  if (type.is_signed()) {
    Value* least = ir.getInt(llvm::APInt::getSignedMinValue(type.bits));
    traps = ir.CreateOr(traps, ir.CreateAnd(ir.CreateICmpEQ(a, least), ir.CreateICmpEQ(b, all_ones)));
  }
  b = ir.CreateSelect(traps, constant_like(b, 1), b);
  const auto quotient = type.is_signed() ? llvm::Instruction::SDiv : llvm::Instruction::UDiv;
  const auto remainder = type.is_signed() ? llvm::Instruction::SRem : llvm::Instruction::URem;
  op.write(0, ir.CreateSelect(by_zero, all_ones, ir.CreateBinOp(op.opcode() == "div" ? quotient : remainder, a, b)),
           type);
}

void change_sign(Op& op) {
  op.expect_operands(2);
  const Type type = take_integer(op);
  Value* a = op.read(1, type);
  op.write(0, op.opcode() == "abs" ? absolute(op.ir, a) : op.ir.CreateNeg(a), type);
}

void extreme(Op& op) {
  with_pairs(op, [&](Value* a, Value* b, Type type) {
    Value* chosen = (op.opcode() == "min" ? lesser : greater)(op.ir, a, b, type.is_signed());
    return type.is_signed() && op.take("relu") ? greater(op.ir, chosen, constant_like(chosen, 0), true) : chosen;
  });
}

void add_distance(Op& op) {
  Builder& ir = op.ir;
  op.expect_operands(4);
  const Type type = take_integer(op);
  Value* a = op.read(1, type);
  Value* b = op.read(2, type);
  Value* distance = ir.CreateSub(greater(ir, a, b, type.is_signed()), lesser(ir, a, b, type.is_signed()));
  op.write(0, ir.CreateAdd(distance, op.read(3, type)), type);
}

void dot_product(Op& op) {
  Builder& ir = op.ir;
  op.expect_operands(4);
  const Type a_type = take_word(op);
  const Type b_type = take_word(op);
  const unsigned terms = op.opcode() == "dp4a" ? 4 : 2;
  const unsigned first_byte = terms == 2 && op.take_either("hi", "lo") ? 2 : 0;
  Value* a = op.read(1, a_type);
  Value* b = op.read(2, b_type);
  Value* total = op.read(3, ptx::kB32);
  for (unsigned term = 0; term < terms; ++term) {
    Value* x = resize(ir, field(ir, a, term * 32 / terms, 32 / terms), 32, a_type.is_signed());
    Value* y = resize(ir, field(ir, b, 8 * (first_byte + term), 8), 32, b_type.is_signed());
    total = ir.CreateAdd(total, ir.CreateMul(x, y));
  }
  op.write(0, total, a_type.is_signed() || b_type.is_signed() ? ptx::kS32 : ptx::kU32);
}

template <void (*TranslateInteger)(Op&)>
void or_float(Op& op) {
  (op.peek_type().is_float() ? translate_float : TranslateInteger)(op);
}

}  // namespace

void add_integers(InstructionTable& table) {
  table["add"] = table["sub"] = or_float<add_or_subtract>;
  table["addc"] = table["subc"] = add_or_subtract;
  table["mul"] = table["mad"] = or_float<multiply>;
  table["madc"] = multiply;
  table["mul24"] = table["mad24"] = multiply24;
  table["div"] = or_float<divide>;
  table["rem"] = divide;
  table["abs"] = table["neg"] = or_float<change_sign>;
  table["min"] = table["max"] = or_float<extreme>;
  table["sad"] = add_distance;
  table["dp4a"] = table["dp2a"] = dot_product;
}

}  // namespace crosswarp::cpu::arithmetic
