// Instrumentation for a checked launch: inserts calls of hooks.h into a function while it is translated to LLVM IR, and
// builds the table of sites that those calls index. It is used by one compilation, on one thread.
#pragma once

#include <set>

#include "runtime/cpu/check/hooks.h"
#include "runtime/cpu/check/offsets.h"
#include "runtime/cpu/translate/function.h"

namespace crosswarp::cpu::check {

class Probes {
 public:
  // The function's IR builder must still be in its prologue.
  Probes(FunctionTranslator& function, const ptx::Body& body);

  // Call it before each return, to unregister the function's local variables.
  void leave();

  // Adds a site to the table, and returns its index.
  uint32_t note(Op& op, Site site);

  // Emits `hook(thread, site, address, more...)`, for the address that is operand `index`.
  template <class Hook>
  Value* probe(Op& op, Hook* hook, size_t index, Site site, llvm::ArrayRef<Value*> more) {
    offsets.describe(op.operand(index), site);
    llvm::SmallVector<Value*, 8> all{state_, op.ir.getInt32(note(op, site)),
                                     address(op, op.operand(index), site.space)};
    all.append(more.begin(), more.end());
    return op.call(hook, all);
  }

  // Emits `hook(thread, arguments...)`.
  template <class Hook>
  Value* tell(Hook* hook, llvm::ArrayRef<Value*> arguments = {}) {
    llvm::SmallVector<Value*, 8> all{state_};
    all.append(arguments.begin(), arguments.end());
    return call_host(function_.ir, hook, all);
  }

  // An address operand, as an i64.
  Value* address(Op& op, const Operand& written, Space space);
  // Emits the check of a load, store or atomic, and returns the pointer to access. `stored` is a plain store's value,
  // and `changed` has the bits that an atomic may change. Either may be null.
  Value* touch(Op& op, size_t index, Site site, Value* stored, Value* changed = nullptr);

  // Call these when the kernel takes a variable's address, or runs `alloca`. Memory on the thread's stack is registered
  // with the checker.
  void expose(const ptx::Variable& variable);
  void expose_allocation(Value* pointer, Value* bytes);

  Offsets offsets;

 private:
  void add_local_in_prologue(Value* pointer, uint64_t bytes, bool is_unwritten);

  FunctionTranslator& function_;
  llvm::BasicBlock* prologue_;
  Value* state_;
  Value* stored_ = nullptr;
  Value* locals_mark_ = nullptr;
  std::set<const ptx::Variable*> exposed_;
};

// The pointer for an instruction's access through operand `index`, after the checker's probe in checked code, or the
// bounds guard otherwise. `stored` is the value of a plain store.
Value* checked_address(Op& op, size_t index, Site site, Value* stored = nullptr);

// `written` is "cta", "gpu" and so on, or empty. A cluster counts as the whole device.
inline Scope scope_of(std::string_view written) { return written == "cta" ? Scope::kBlock : Scope::kDevice; }

}  // namespace crosswarp::cpu::check
