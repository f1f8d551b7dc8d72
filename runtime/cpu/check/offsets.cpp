#include "runtime/cpu/check/offsets.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "abi/ptx/operands.h"
#include "runtime/cpu/translate/function.h"

namespace crosswarp::cpu::check {
namespace {

std::vector<Type> types_of(const ptx::Instruction& instruction) {
  std::vector<Type> types;
  for (const std::string_view modifier : instruction.modifiers) {
    if (const std::optional<Type> type = ptx::parse_type(modifier)) types.push_back(*type);
  }
  return types;
}

// Whether its exact result follows from the exact values of its operands. Any other result is exact as it stands.
bool carries_offsets(const ptx::Instruction& instruction) {
  if (!instruction.is_one_of({"mov", "cvta", "cvt", "add", "sub", "neg", "mul", "mad", "shl", "or", "and", "selp"}))
    return false;
  const auto is_plain = [](std::string_view modifier) {
    const std::optional<Type> type = ptx::parse_type(modifier);
    return type ? type->is_integer() && type->lanes == 1 && type->bits >= 16 && type->bits <= 64
                : modifier == "lo" || modifier == "wide" || modifier == "to" || modifier == "global";
  };
  const auto is_scalar = [](const Operand& operand) {
    return operand.kind == Operand::Kind::kInteger || (operand.kind == Operand::Kind::kName && operand.name != "_");
  };
  const size_t operands = instruction.is_one_of({"mad", "selp"})                 ? 4
                          : instruction.is_one_of({"mov", "cvta", "cvt", "neg"}) ? 2
                                                                                 : 3;
  return instruction.operands.size() == operands &&
         types_of(instruction).size() == (instruction.opcode == "cvt" ? 2 : 1) &&
         std::ranges::all_of(instruction.modifiers, is_plain) && std::ranges::all_of(instruction.operands, is_scalar);
}

}  // namespace

Offsets::Offsets(FunctionTranslator& function, const ptx::Body& body)
    : function_(function), loaded_(body, function.is_entry()) {
  std::vector<const ptx::Instruction*> instructions;
  for (const ptx::Statement& statement : body) {
    if (const auto* instruction = statement.as<ptx::Instruction>()) instructions.push_back(instruction);
  }
  find_followed(instructions);
}

// Backwards from the addresses that may be global.
void Offsets::find_followed(const std::vector<const ptx::Instruction*>& instructions) {
  const auto follow = [&](const Operand& name) { followed_.insert(name.name); };
  for (size_t known = SIZE_MAX; std::exchange(known, followed_.size()) != followed_.size();) {
    for (const ptx::Instruction* instruction : std::views::reverse(instructions)) {
      const auto is_other_space = [](std::string_view it) {
        return it.starts_with("shared") || ptx::parse_space(it).has_value();
      };
      const bool is_global = instruction->has("global") || std::ranges::none_of(instruction->modifiers, is_other_space);
      const bool feeds = !instruction->operands.empty() && followed_.contains(instruction->operands[0].name) &&
                         carries_offsets(*instruction);
      for (const Operand& operand : instruction->operands) {
        if (feeds || (is_global && operand.kind == Operand::Kind::kAddress)) for_each_name(operand, follow);
      }
    }
  }
}

void Offsets::describe(const Operand& written, Site& site) const {
  site.from_data = loaded_.depends(written);
  site.from_table = loaded_.is_pointer(written);
}

// Null unless it is a register of one integer, which is followed and which an instruction sets.
Value* Offsets::slot_of(const Operand& operand) {
  if (operand.kind != Operand::Kind::kName || !followed_.contains(operand.name)) return nullptr;
  const auto own = function_.find_register(operand.name);
  if (!own || own->declared->vector != 1 || own->declared->type.width() < 16 || own->declared->type.width() > 64 ||
      function_.is_parameter(*own->declared))
    return nullptr;
  Value*& slot = slots_[own->slots];
  if (slot == nullptr) slot = function_.zeroed_slot(function_.ir.getInt64Ty());
  return slot;
}

// A register does not say whether it is signed, so an exact value is always taken to be.
Value* Offsets::read(Op& op, size_t index, Type type) {
  const Operand& operand = op.operand(index);
  Value* slot = slot_of(operand);
  if (slot == nullptr) return op.ir.CreateSExt(op.read(operand, type), op.ir.getInt64Ty());
  return op.ir.CreateAdd(op.ir.CreateLoad(op.ir.getInt64Ty(), slot), op.ir.getInt64(operand.bits));
}

// Only a value that is too large has wrapped. One that seems negative may be a large unsigned number.
Value* Offsets::widen(Op& op, size_t index, Type type) {
  llvm::IRBuilder<>& ir = op.ir;
  Value* exact = read(op, index, type);
  if (type.bits == 64) return exact;
  Value* is_too_large =
      ir.CreateICmpSGT(exact, ir.getInt64((uint64_t{1} << (type.bits - (type.is_signed() ? 1 : 0))) - 1));
  return ir.CreateSelect(is_too_large, exact,
                         ir.CreateIntCast(op.read(index, type), ir.getInt64Ty(), type.is_signed()));
}

Value* Offsets::before(Op& op) {
  const ptx::Instruction& instruction = op.instruction();
  if (instruction.operands.empty() || slot_of(op.operand(0)) == nullptr || !carries_offsets(instruction))
    return nullptr;
  const auto is_vector = [&](const Operand& operand) {
    const auto own = function_.find_register(operand.name);
    return own && own->declared->vector != 1;
  };
  if (std::ranges::any_of(instruction.operands, is_vector)) return nullptr;
  llvm::IRBuilder<>& ir = op.ir;
  const std::string_view opcode = op.opcode();
  const std::vector<Type> types = types_of(instruction);
  const Type type = types.back();
  // A loaded word that is cut short is a pair of fields, and no offset.
  const bool is_loaded = loaded_.is_element(op.operand(1));
  if (opcode == "cvt") {
    const auto source = function_.find_register(op.operand(1).name);
    if (is_loaded && source && source->declared->type.width() > std::min(types[0].bits, type.bits)) return nullptr;
    return types[0].bits > type.bits ? widen(op, 1, type) : read(op, 1, type);
  }
  if (opcode == "mul" || opcode == "mad") {
    const bool is_wide = instruction.has("wide");
    Value* product = is_wide ? ir.CreateMul(widen(op, 1, type), widen(op, 2, type))
                             : ir.CreateMul(read(op, 1, type), read(op, 2, type));
    return opcode == "mul" ? product
                           : ir.CreateAdd(product, read(op, 3, {type.kind, is_wide ? 2 * type.bits : type.bits}));
  }
  Value* a = read(op, 1, type);
  if (opcode == "mov" || opcode == "cvta") return a;
  if (opcode == "neg") return ir.CreateNeg(a);
  if (opcode == "shl") return ir.CreateShl(a, ir.CreateAnd(ir.CreateZExt(op.read(2, ptx::kU32), ir.getInt64Ty()), 63));
  if (opcode == "and") {
    // A mask that keeps bit 31 aligns an offset, or is how a compiler writes a cast to 32 bits.
    const uint64_t mask = op.operand(2).is_number() ? ptx::bits_as(op.operand(2), type) : 0;
    // One of 16 bits is how it writes a cast to 16, perhaps after a shift.
    if (type.bits > 16 && mask != 0 && mask >> std::countr_zero(mask) == UINT16_MAX && mask >> 31 == 0 &&
        !loaded_.depends(op.operand(1))) {
      Value* is_negative = ir.CreateICmpSLT(a, ir.getInt64(0));
      return ir.CreateAnd(a, ir.CreateSelect(is_negative, ir.getInt64(mask), ir.getInt64(mask | -mask)));
    }
    if (type.bits < 32 || is_loaded || (mask >> 28 & 0xF) != 0xF) return nullptr;
    return ir.CreateAnd(type.bits == 64 && mask >> 32 == 0 ? widen(op, 1, ptx::kU32) : a, mask | (UINT64_MAX << 32));
  }
  Value* b = read(op, 2, type);
  if (opcode == "selp") return ir.CreateSelect(op.read(3, ptx::kPred), a, b);
  return opcode == "add" ? ir.CreateAdd(a, b) : opcode == "sub" ? ir.CreateSub(a, b) : ir.CreateOr(a, b);
}

void Offsets::reset(Op& op, const Operand& operand) {
  Value* slot = slot_of(operand);
  if (slot == nullptr) return;
  const FunctionTranslator::Register own = *function_.find_register(operand.name);
  Value* bits = op.ir.CreateLoad(op.ir.getIntNTy(own.declared->type.width()), own.slots);
  op.ir.CreateStore(op.ir.CreateSExt(bits, op.ir.getInt64Ty()), slot);
}

void Offsets::after(Op& op, Value* exact) {
  if (exact != nullptr) {
    op.ir.CreateStore(exact, slot_of(op.operand(0)));
  } else if (sets_first_operand(op.instruction())) {
    for_each_name(op.operand(0), [&](const Operand& name) { reset(op, name); });
  }
}

Value* Offsets::exact_address(Op& op, const Operand& written, Space space, Value* address) {
  if ((space != Space::kGlobal && space != Space::kGeneric) || written.kind != Operand::Kind::kAddress) return address;
  Value* slot = slot_of(written.items[0]);
  if (slot == nullptr) return address;
  return op.ir.CreateAdd(op.ir.CreateLoad(op.ir.getInt64Ty(), slot), op.ir.getInt64(written.items[0].bits));
}

}  // namespace crosswarp::cpu::check
