#pragma once

#include <llvm-c/TargetMachine.h>
#include <llvm/IR/Module.h>

#include <memory>
#include <string>

namespace crosswarp::ir {

// LLVM's optimiser and code generator for one GPU target.
class Machine {
 public:
  Machine(const char* target, int capability);

  // Makes `module` one of this target's.
  void adopt(llvm::Module& module) const;
  // `passes` is a pipeline as `opt` spells it.
  void run(llvm::Module& module, const char* passes) const;
  std::string emit_ptx(llvm::Module& module) const;

 private:
  std::unique_ptr<LLVMOpaqueTargetMachine, void (*)(LLVMTargetMachineRef)> machine_{nullptr, LLVMDisposeTargetMachine};
};

}  // namespace crosswarp::ir
