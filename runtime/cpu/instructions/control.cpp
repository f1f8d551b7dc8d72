// Branches, calls and the stack.
#include <algorithm>

#include "abi/base/format.h"
#include "runtime/cpu/bounds/guards.h"
#include "runtime/cpu/check/probes.h"
#include "runtime/cpu/instructions/families.h"
#include "runtime/cpu/translate/function.h"

namespace crosswarp::cpu {
namespace {

llvm::BasicBlock* label(Op& op, std::string_view name) {
  llvm::BasicBlock* block = op.function.find_label(name).block;
  if (block == nullptr) op.refuse(formatted("there is no label {}", name));
  return block;
}

void jump(Op& op, llvm::BasicBlock* target) {
  op.ir.CreateBr(target);
  op.function.end_block();
}

void fail_unless(Op& op, Value* holds, std::string_view what) {
  llvm::BasicBlock* bad = add_block(op.ir);
  llvm::BasicBlock* good = add_block(op.ir);
  op.ir.CreateCondBr(holds, good, bad);
  op.ir.SetInsertPoint(bad);
  op.fail(what);
  op.ir.CreateBr(good);
  op.ir.SetInsertPoint(good);
}

// A switch that fails the thread where it has no case.
llvm::SwitchInst* begin_switch(Op& op, Value* value, std::string_view otherwise) {
  llvm::BasicBlock* bad = add_block(op.ir);
  llvm::SwitchInst* choice = op.ir.CreateSwitch(value, bad);
  op.ir.SetInsertPoint(bad);
  op.fail(otherwise);
  return choice;
}

// Emits a test for SIGINT. Every loop and every recursion passes one, so any kernel can be stopped.
void stop_if_interrupted(Op& op) {
  const auto field = [&](size_t offset, llvm::Type* type) {
    return op.function.block_field(offsetof(Block, grid.interrupts) + offset, type);
  };
  llvm::Type* word = op.ir.getInt32Ty();
  Value* count = op.ir.CreateLoad(word, field(offsetof(Interrupts, count), op.ir.getPtrTy()), true);
  fail_unless(op, op.ir.CreateICmpEQ(count, field(offsetof(Interrupts, at_start), word)), "was stopped by SIGINT");
}

void branch(Op& op) {
  op.take("uni");
  op.expect_operands(1);
  llvm::BasicBlock* target = label(op, op.operand(0).name);
  const bool goes_back = !target->empty() || target == op.ir.GetInsertBlock();
  if (goes_back) stop_if_interrupted(op);
  if (op.function.probes != nullptr && (goes_back || op.instruction().guard))
    op.function.probes->tell(check::branch, {op.ir.getInt64(op.line())});
  jump(op, target);
}

void branch_by_index(Op& op) {
  op.take("idx");
  op.take("uni");
  op.expect_operands(2);
  const auto targets = op.function.find_label(op.operand(1).name).targets;
  if (targets.empty()) op.refuse("its last operand is no .branchtargets");
  stop_if_interrupted(op);
  if (op.function.probes != nullptr) op.function.probes->tell(check::branch, {op.read(0, ptx::kU32)});
  llvm::SwitchInst* choice = begin_switch(op, op.read(0, ptx::kU32), "branched past the end of a table");
  for (const std::string_view target : targets)
    choice->addCase(op.ir.getInt32(choice->getNumCases()), label(op, target));
}

void leave(Op& op) {
  op.take("uni");
  if (op.opcode() == "exit" && !op.function.is_entry()) {
    op.needs_fibers();
    op.call(exit_thread, {op.thread()});
  }
  jump(op, op.function.return_block());
}

Value* as_local(Op& op, Value* pointer) {
  return op.ir.CreateSub(op.ir.CreatePtrToInt(pointer, op.ir.getInt64Ty()), op.function.base_of(Space::kLocal));
}

void check_stack(Op& op, Value* bytes) {
  Value* needed = op.ir.CreateBinaryIntrinsic(llvm::Intrinsic::uadd_sat, bytes, op.ir.getInt64(kStackReserve));
  fail_unless(op, op.ir.CreateICmpUGE(as_local(op, op.ir.CreateStackSave()), needed), "ran out of stack");
}

void write_address(Op& op, Value* address, Type type) {
  op.write(0, op.ir.CreateTrunc(address, op.type_of(type)), type);
}

Type take_address_type(Op& op) {
  const Type type = op.take_type();
  if (type != ptx::kU32 && type != ptx::kU64) op.refuse();
  return type;
}

void allocate(Op& op) {
  op.take("local");
  const Type type = take_address_type(op);
  const uint64_t alignment = op.operand_count() > 2 ? op.operand(2).bits : 8;
  if (!std::has_single_bit(alignment) || alignment > 4096) op.refuse("its alignment is no power of two up to 4096");
  Value* bytes = op.ir.CreateZExt(op.read(1, type), op.ir.getInt64Ty());
  check_stack(op, bytes);
  // A thread's allocations must be freed when it ends. If the block ran as one loop on one stack, they would pile up.
  op.needs_fibers();
  llvm::AllocaInst* memory = op.ir.CreateAlloca(op.ir.getInt8Ty(), bytes);
  memory->setAlignment(llvm::Align(alignment));
  if (op.function.probes != nullptr) op.function.probes->expose_allocation(memory, bytes);
  write_address(op, bounds::on_stack(op, as_local(op, memory), memory, bytes), type);
}

void save_stack(Op& op) { write_address(op, as_local(op, op.ir.CreateStackSave()), take_address_type(op)); }

void restore_stack(Op& op) {
  Value* offset = op.ir.CreateZExt(op.read(0, take_address_type(op)), op.ir.getInt64Ty());
  Value* address = op.ir.CreateAdd(offset, op.function.base_of(Space::kLocal));
  Value* has_room = op.ir.CreateICmpUGE(offset, op.ir.getInt64(kStackReserve / 2));
  fail_unless(op, op.ir.CreateAnd(has_room, is_in_space(op, address, Space::kLocal)),
              "restored a stack pointer that is not in its stack");
  op.ir.CreateStackRestore(op.ir.CreateIntToPtr(address, op.ir.getPtrTy()));
}

// A vector is passed as the bits of all its elements.
Type whole_type(const ptx::Variable& variable) {
  return variable.vector == 1 ? variable.type : Type{Type::Kind::kBits, variable.vector * variable.type.width()};
}

// call (results), target, (arguments), prototype;
class CallSite {
 public:
  explicit CallSite(Op& op) : op_(op) {
    op.take("uni");
    size_t next = 0;
    const auto take_list = [&](std::vector<Operand>& list) {
      if (next < op.operand_count() && op.operand(next).kind == Operand::Kind::kList) list = op.operand(next++).items;
    };
    take_list(results_);
    target_ = op.operand(next++);
    take_list(arguments_);
  }

  void emit() {
    if (op_.function.find_register(target_.name)) return emit_indirect();
    const ptx::Function* callee = op_.function.kernel.program.find_function(target_.name);
    if (callee == nullptr || callee->is_entry) op_.refuse(formatted("{} is no function", target_.name));
    if (!suits(*callee)) op_.refuse(formatted("its operands are not what {} takes", target_.name));
    emit_direct(*callee);
  }

 private:
  bool suits(const ptx::Function& callee) const {
    const auto fits = [&](const Operand& operand, const ptx::Variable& wanted) {
      const ptx::Variable* given = op_.function.find_variable(operand.name);
      const auto own = op_.function.find_register(operand.name);
      if (given == nullptr)
        return wanted.elements == 1 &&
               wanted.vector == (own ? own->declared->vector : std::max<size_t>(operand.items.size(), 1));
      return given->bytes() == wanted.bytes() || wanted.elements == 0;
    };
    return std::ranges::equal(results_, callee.results, fits) &&
           std::ranges::equal(arguments_, callee.parameters, fits);
  }

  // A .param variable is passed in place, and a register or a number through a copy.
  Value* place_of(const Operand& operand, const ptx::Variable& wanted, bool is_argument) {
    if (const ptx::Variable* variable = op_.function.find_variable(operand.name))
      return op_.function.pointer_to(*variable);
    Value* copy = op_.temporary(wanted.bytes());
    if (is_argument) op_.ir.CreateAlignedStore(op_.read(operand, whole_type(wanted)), copy, llvm::Align(1));
    return copy;
  }

  void emit_direct(const ptx::Function& callee) {
    std::vector<Value*> places{op_.thread()};
    for (size_t i = 0; i < results_.size(); ++i) places.push_back(place_of(results_[i], callee.results[i], false));
    for (size_t i = 0; i < arguments_.size(); ++i)
      places.push_back(place_of(arguments_[i], callee.parameters[i], true));
    if (callee.body.empty()) {
      emit_builtin(callee, places);
    } else {
      const KernelTranslator::Callee& code = op_.function.kernel.callee(callee);
      // An entry cannot be called, so only calls from functions can recurse.
      if (!op_.function.is_entry()) {
        check_stack(op_, op_.ir.CreateLoad(op_.ir.getInt64Ty(), code.frame_bytes));
        stop_if_interrupted(op_);
      }
      op_.ir.CreateCall(code.code, places);
    }
    for (size_t i = 0; i < results_.size(); ++i) {
      if (op_.function.find_variable(results_[i].name) != nullptr) continue;
      const Type type = whole_type(callee.results[i]);
      op_.write(results_[i], op_.ir.CreateAlignedLoad(op_.type_of(type), places[1 + i], llvm::Align(1)), type);
    }
  }

  void emit_builtin(const ptx::Function& callee, llvm::ArrayRef<Value*> places) {
    const auto word = [&](const ptx::Variable& variable) {
      return op_.ir.getIntNTy(8 * std::clamp<uint64_t>(variable.bytes(), 1, 8));
    };
    std::vector<Value*> values;
    for (const auto& [parameter, place] : llvm::zip_equal(callee.parameters, places.take_back(arguments_.size()))) {
      values.push_back(op_.ir.CreateLoad(word(parameter), place));
    }
    const std::optional<Value*> result = call_builtin(op_, callee.name, values);
    if (!result) op_.refuse(formatted("{} is not defined", callee.name));
    if (*result == nullptr || results_.empty()) return;
    Value* bits = (*result)->getType()->isPointerTy() ? op_.ir.CreatePtrToInt(*result, op_.ir.getInt64Ty()) : *result;
    op_.ir.CreateStore(op_.ir.CreateZExtOrTrunc(bits, word(callee.results[0])), places[1]);
  }

  // The pointer may have come from any kernel of the module, so it may mean any function whose prototype fits.
  void emit_indirect() {
    const ptx::Program& program = op_.function.kernel.program;
    llvm::SwitchInst* choice = begin_switch(op_, op_.read(target_, ptx::kU64), "called through a bad function pointer");
    llvm::BasicBlock* after = op_.ir.GetInsertBlock();
    for (const ptx::Function* callee : program.functions()) {
      if (callee->is_entry || callee->body.empty() || !suits(*callee)) continue;
      op_.function.end_block();
      choice->addCase(op_.ir.getInt64(program.address_of(*callee)), op_.ir.GetInsertBlock());
      emit_direct(*callee);
      op_.ir.CreateBr(after);
    }
    op_.ir.SetInsertPoint(after);
  }

  Op& op_;
  std::vector<Operand> results_;
  Operand target_;
  std::vector<Operand> arguments_;
};

}  // namespace

void add_control(InstructionTable& table) {
  table["bra"] = branch;
  table["brx"] = branch_by_index;
  table["ret"] = table["exit"] = leave;
  table["alloca"] = allocate;
  table["stacksave"] = save_stack;
  table["stackrestore"] = restore_stack;
  table["call"] = [](Op& op) { CallSite(op).emit(); };
  table["trap"] = [](Op& op) { op.fail("trapped"); };
  table["brkpt"] = [](Op& op) { op.fail("reached a breakpoint"); };
  table["griddepcontrol"] = [](Op& op) { op.take_either("wait", "launch_dependents"); };  // No launches overlap here.
  table["pmevent"] = [](Op& op) { op.take("mask"); };                                     // For a profiler's counters.
}

}  // namespace crosswarp::cpu
