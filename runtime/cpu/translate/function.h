// Translates one PTX function to LLVM IR. It resolves the function's registers, labels and variables scope by scope,
// and gives each instruction to its translator in runtime/cpu/instructions/.
//
// A register is a stack slot, which LLVM later promotes. One object serves one function, on one thread.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "runtime/cpu/check/uses.h"
#include "runtime/cpu/translate/kernel.h"
#include "runtime/cpu/translate/op.h"

namespace crosswarp::cpu {

namespace check {
class Probes;
}

// A block at the end of the function that `ir` is in.
llvm::BasicBlock* add_block(llvm::IRBuilder<>& ir);
Value* offset_pointer(llvm::IRBuilder<>& ir, Value* pointer, uint64_t offset);
// Loads a member of the Block that `thread` belongs to.
Value* load_block_field(llvm::IRBuilder<>& ir, Value* thread, size_t offset, llvm::Type* type);

class FunctionTranslator {
 public:
  FunctionTranslator(KernelTranslator& kernel, const ptx::Function& function, llvm::Function* code);

  // Fills in `code`, and gives an upper bound on the bytes of its stack frame.
  uint64_t translate(const ptx::Body& body);

  KernelTranslator& kernel;
  llvm::IRBuilder<> ir;
  check::Probes* probes =
      nullptr;  // Set if the code is compiled for `crosswarp check`. Otherwise it has bounds checks.

  bool is_entry() const { return function_.is_entry; }
  uint64_t parameter_bytes() const { return parameter_bytes_; }
  // Where the values that its body loads can end up. It is worked out when first asked for.
  const check::Uses& uses();

  // ---- Names, as the current instruction sees them ----

  struct Register {
    const ptx::Variable* declared;
    Value* slots;  // An integer for each element of the vector.
  };

  // A place to branch to, or else a table of such places' names.
  struct Label {
    llvm::BasicBlock* block = nullptr;
    std::span<const std::string_view> targets;
  };

  // Each gives nothing, or null, if the name means something else.
  std::optional<Register> find_register(std::string_view name);
  const ptx::Variable* find_variable(std::string_view name) const;  // In memory.
  Label find_label(std::string_view name) const;
  bool is_parameter(const ptx::Variable& variable) const;

  // ---- Memory ----

  Value* pointer_to(const ptx::Variable& variable);
  // The host address of a space's address 0, as an i64: a generic address is the host's.
  Value* base_of(Space space);
  Value* shared_base();  // The same for shared memory, as a pointer.
  Value* allocate(uint64_t bytes, uint64_t alignment);
  // Memory for a host function's operands, which all instructions of the function share.
  Value* scratchpad(uint64_t bytes);
  Value* zeroed_slot(llvm::Type* type);

  // ---- The thread ----

  Value* thread() const { return code_->getArg(0); }
  Value* thread_index(size_t axis);
  Value* thread_field(size_t offset, llvm::Type* type);
  Value* block_field(size_t offset, llvm::Type* type);
  Value* carry();

  // ---- Control ----

  // Starts a new block after a jump or a trap. It is unreachable unless a label follows.
  void end_block();
  llvm::BasicBlock* return_block() const { return return_; }
  // Whether the instruction may run again and again. A function may be called from a loop.
  bool may_repeat(const ptx::Instruction& instruction) const;

 private:
  struct Names {
    std::map<std::string_view, const ptx::Variable*> variables;
    std::map<std::string_view, const ptx::Variable*> families;
    std::map<std::string_view, Label> labels;
  };

  void bind_parameters();
  void copy_registers(const std::vector<ptx::Variable>& variables, size_t first_argument, bool inward);
  void declare(const ptx::Variable& variable);
  const ptx::Variable* find_declared(std::string_view name) const;
  void open_scope(std::span<const ptx::Statement> rest);
  void translate_statements(const ptx::Body& body);
  void translate_instruction(const ptx::Instruction& instruction);

  const ptx::Function& function_;
  const ptx::Body* body_ = nullptr;
  std::optional<check::Uses> uses_;
  llvm::Function* code_;
  llvm::IRBuilder<> prologue_;  // Allocations and constants go here, ahead of everything.
  llvm::BasicBlock* return_;
  std::vector<Names> scopes_;
  std::map<std::pair<const ptx::Variable*, std::string_view>, Value*> registers_;
  std::map<const ptx::Variable*, Value*> pointers_;
  std::map<size_t, Value*> block_fields_;
  std::map<uint64_t, Value*> scratchpads_;
  std::set<const ptx::Instruction*> in_loops_;
  Value* carry_ = nullptr;
  uint64_t parameter_bytes_ = 0;
  uint64_t frame_bytes_ = 256;
};

}  // namespace crosswarp::cpu
