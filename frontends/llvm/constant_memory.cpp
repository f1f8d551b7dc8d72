// Also implements cw_llvm_read_constant_uses (interface.h).
#include "frontends/llvm/constant_memory.h"

#include <llvm/IR/Constants.h>

#include "frontends/llvm/link.h"
#include "frontends/llvm/lower.h"
#include "frontends/llvm/session.h"

namespace crosswarp::ir {

std::vector<std::string> constants_reached_from(const llvm::Function& function) {
  std::vector<std::string> names;
  for (const llvm::Constant* constant : reached_from(function)) {
    if (llvm::isa<llvm::GlobalVariable>(constant) && constant->getName().starts_with(kConstantPrefix))
      names.push_back(constant->getName().str());
  }
  return names;
}

void place_constant_memory(llvm::Module& module) {
  using llvm::GlobalVariable;
  constexpr unsigned kConstantSpace = 4;
  for (GlobalVariable& variable : llvm::make_early_inc_range(module.globals())) {
    if (!variable.getName().starts_with(kConstantPrefix)) continue;
    auto* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()),
                                      module.getDataLayout().getTypeAllocSize(variable.getValueType()));
    auto* placed =
        new GlobalVariable(module, type, true, GlobalVariable::ExternalLinkage, llvm::Constant::getNullValue(type), "",
                           &variable, GlobalVariable::NotThreadLocal, kConstantSpace, /*isExternallyInitialized=*/true);
    placed->takeName(&variable);
    placed->setAlignment(variable.getAlign());
    variable.replaceAllUsesWith(llvm::ConstantExpr::getAddrSpaceCast(placed, variable.getType()));
    variable.eraseFromParent();
  }
}

}  // namespace crosswarp::ir

cw_llvm_status cw_llvm_read_constant_uses(const char* bitcode, cw_llvm_sink sink) {
  namespace ir = crosswarp::ir;
  return ir::run_session(sink, [&](llvm::LLVMContext& context) {
    llvm::Module module("uses", context);
    ir::link_whole(module, bitcode);
    for (const llvm::Function& function : module) {
      if (function.hasLocalLinkage() || function.getName().starts_with("_ZN") || function.getName().starts_with("_R"))
        continue;
      for (const std::string& name : ir::constants_reached_from(function))
        sink.put(sink.context, function.getName().str().c_str(), name.data(), name.size());
    }
    return CW_LLVM_OK;
  });
}
