// What an instruction's translator works with: one PTX instruction, and the LLVM builder at the place for its code.
// The branch on its guard has already been emitted. An Op lives for one call of a translator, on one thread.
//
// A translator takes each modifier that it implements. One that is left over refuses the kernel, so none is ever
// ignored. docs/design/ptx.md shows how to add an instruction.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <initializer_list>
#include <map>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "abi/ptx/syntax.h"

namespace crosswarp::cpu {

using llvm::Value;
using ptx::Operand;
using ptx::Space;
using ptx::Type;

class FunctionTranslator;

enum class Effects : uint8_t { kAny, kNone };

template <class T>
llvm::Type* host_type(llvm::IRBuilder<>& ir) {
  if constexpr (std::is_void_v<T>) {
    return ir.getVoidTy();
  } else if constexpr (std::is_pointer_v<T>) {
    return ir.getPtrTy();
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? ir.getFloatTy() : ir.getDoubleTy();
  } else {
    static_assert(std::is_integral_v<T> || std::is_enum_v<T>);
    return ir.getIntNTy(std::is_same_v<T, bool> ? 1 : 8 * sizeof(T));
  }
}

Value* call_at(llvm::IRBuilder<>& ir, const void* callee, llvm::FunctionType* type, llvm::ArrayRef<Value*> arguments,
               Effects effects);

// Emits a call of any function of libcrosswarp_llvm.so, such as a template instance, in a form that stays valid in
// cached code. It takes and returns void, bool, integers and enums, float, double and pointers; integer arguments are
// resized to fit.
template <class Result, class... Parameters>
Value* call_host(llvm::IRBuilder<>& ir, Result (*callee)(Parameters...), llvm::ArrayRef<Value*> arguments,
                 Effects effects = Effects::kAny) {
  auto* type = llvm::FunctionType::get(host_type<Result>(ir), {host_type<Parameters>(ir)...}, false);
  return call_at(ir, reinterpret_cast<const void*>(callee), type, arguments, effects);
}

class Op {
 public:
  Op(FunctionTranslator& function, const ptx::Instruction& instruction);

  llvm::IRBuilder<>& ir;
  FunctionTranslator& function;

  const ptx::Instruction& instruction() const { return instruction_; }
  std::string_view opcode() const { return instruction_.opcode; }
  int line() const { return instruction_.line; }

  // Names the instruction and its line. `why` may be empty.
  [[noreturn]] void refuse(std::string_view why = {}) const;

  // ---- Modifiers, without their dots ----

  bool take(std::string_view modifier);
  // The first of them to be written, or "".
  std::string_view take_any(std::initializer_list<std::string_view> modifiers);
  // The first that begins so, or "".
  std::string_view take_starting(std::string_view start);
  // True for `yes` and false for `no`, one of which must be written.
  bool take_either(std::string_view yes, std::string_view no);
  // The value of the first of `choices` whose modifier is written, if any is.
  template <class T>
  std::optional<T> take_choice(llvm::ArrayRef<std::pair<std::string_view, T>> choices) {
    for (const auto& [modifier, value] : choices) {
      if (take(modifier)) return value;
    }
    return std::nullopt;
  }
  // The first type that is left; so for cvt, the destination's and then the source's.
  Type take_type();
  Type peek_type() const;
  Space take_space();  // kGeneric where none is written. .shared::cluster is kShared.
  void check_all_taken() const;

  // ---- Operands ----

  size_t operand_count() const { return instruction_.operands.size(); }
  void expect_operands(size_t count) const;
  const Operand& operand(size_t index) const;  // Refuses if there is none.

  // iN for integers, bits and tf32; i1; half, bfloat, float, double; <2 x half>, <2 x bfloat>.
  llvm::Type* type_of(Type type) const;

  // A wider register is truncated, a vector {a, b} is packed, and `!p` is applied.
  // A video selector (%r1.b0) or a minus sign is refused: copy the operand and clear it first.
  Value* read(const Operand& operand, Type type);
  Value* read(size_t index, Type type) { return read(operand(index), type); }
  // The elements of {a, b, ...}, of a vector register, or of a lone scalar. Refuses any other count.
  std::vector<Value*> read_each(size_t index, Type type, size_t count);

  // `value` has the width of `type`, whatever its LLVM type. A wider register gets it extended as `type`
  // says, a vector {a, b} unpacks it, and `_` drops it. For d|p, write to each of its items.
  void write(const Operand& operand, Value* value, Type type);
  void write(size_t index, Value* value, Type type) { write(operand(index), value, type); }
  void write_each(size_t index, llvm::ArrayRef<Value*> values, Type type);

  // The host pointer for an operand [a] in `space`. It may point anywhere: see check::checked_address.
  Value* address(const Operand& written, Space space);
  Value* address(size_t index, Space space) { return address(operand(index), space); }

  // ---- The thread ----

  Value* thread() const;  // A Thread*.
  Value* carry() const;   // The address of the i1 that is CC.CF.
  // Stack memory for this instruction alone, aligned to 16 bytes.
  Value* temporary(size_t bytes);
  // This instruction may wait for other threads, so each needs a fiber.
  void needs_fibers();
  // This read may be polled in a loop, so other threads must get to run. Call it before the read.
  void may_poll();
  // Emits a call of fail_thread. What is emitted next is unreachable.
  void fail(std::string_view what);

  // Calls any function of this library: see call_host.
  template <class Callee>
  Value* call(Callee* callee, llvm::ArrayRef<Value*> arguments, Effects effects = Effects::kAny) {
    return call_host(ir, callee, arguments, effects);
  }

 private:
  const ptx::Instruction& instruction_;
  std::vector<std::string_view> modifiers_;  // Those not yet taken.
};

// The translator of each opcode, which is the word before the first dot.
using InstructionTable = std::map<std::string_view, void (*)(Op&)>;

}  // namespace crosswarp::cpu
