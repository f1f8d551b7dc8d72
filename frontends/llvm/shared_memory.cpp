#include "frontends/llvm/shared_memory.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

#include "frontends/llvm/lower.h"
#include "frontends/llvm/session.h"

namespace crosswarp::ir {
namespace {

using llvm::GlobalVariable;

constexpr uint64_t kWidestLoad = 16;

void align_to(GlobalVariable& variable, uint64_t bytes) {
  variable.setAlignment(std::max(variable.getAlign().valueOrOne(), llvm::Align(std::max(bytes, kWidestLoad))));
}

llvm::Constant* generic_address(GlobalVariable* variable) {
  return llvm::ConstantExpr::getAddrSpaceCast(variable, llvm::PointerType::get(variable->getContext(), 0));
}

// What a variable's initialiser holds: the shared-memory tag, other data, or both.
struct InitialValue {
  void read(const llvm::Constant& value, const GlobalVariable& tag) {
    if (llvm::isa<llvm::ConstantAggregate>(value)) {
      for (const llvm::Value* part : value.operand_values()) read(*llvm::cast<llvm::Constant>(part), tag);
      return;
    }
    llvm::APInt offset(64, 0);
    if (value.stripAndAccumulateConstantOffsets(tag.getDataLayout(), offset, true) == &tag) {
      alignment = std::max(alignment.value_or(0), offset.getZExtValue());
    } else if (!llvm::isa<llvm::UndefValue>(value)) {
      has_data = true;
    }
  }

  std::optional<uint64_t> alignment;  // If it is tagged.
  bool has_data = false;
};

void move_to_shared(GlobalVariable& variable, uint64_t alignment) {
  llvm::Module& module = *variable.getParent();
  auto* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()),
                                    module.getDataLayout().getTypeAllocSize(variable.getValueType()));
  auto* shared = new GlobalVariable(module, type, false, GlobalVariable::InternalLinkage, llvm::UndefValue::get(type),
                                    "", &variable, GlobalVariable::NotThreadLocal, kSharedSpace);
  shared->takeName(&variable);
  shared->setAlignment(variable.getAlign());
  align_to(*shared, alignment);
  variable.replaceAllUsesWith(generic_address(shared));
  variable.eraseFromParent();
}

void place_static(llvm::Module& module, GlobalVariable& tag) {
  for (GlobalVariable& variable : llvm::make_early_inc_range(module.globals())) {
    if (!variable.hasInitializer() || variable.isConstant()) continue;
    InitialValue value;
    value.read(*variable.getInitializer(), tag);
    if (!value.alignment) continue;
    if (value.has_data) {
      fail(shown_name(variable.getName()) +
           " holds a SharedArray beside other data, but shared memory has no initial value");
    }
    move_to_shared(variable, *value.alignment);
  }
  tag.removeDeadConstantUsers();
  if (!tag.use_empty())
    fail("SharedArray::UNINIT can only be the value of a `static mut`, and SharedTile::UNINIT of a `static`");
}

void place_dynamic(llvm::Module& module, llvm::Function& getter) {
  for (llvm::User* user : llvm::make_early_inc_range(getter.users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    const uint64_t alignment = llvm::cast<llvm::ConstantInt>(call->getArgOperand(0))->getZExtValue();
    call->replaceAllUsesWith(dynamic_shared_memory(module, alignment));
    call->eraseFromParent();
  }
}

}  // namespace

llvm::Constant* dynamic_shared_memory(llvm::Module& module, uint64_t alignment) {
  GlobalVariable* shared = module.getNamedGlobal(kDynamicSharedName);
  if (shared == nullptr) {
    auto* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 0);
    shared = new GlobalVariable(module, type, false, GlobalVariable::ExternalLinkage, nullptr, kDynamicSharedName,
                                nullptr, GlobalVariable::NotThreadLocal, kSharedSpace);
  }
  align_to(*shared, alignment);
  return generic_address(shared);
}

void place_shared_memory(llvm::Module& module) {
  if (GlobalVariable* tag = module.getNamedGlobal("crosswarp.shared.static")) place_static(module, *tag);
  if (llvm::Function* getter = module.getFunction("crosswarp.shared.dynamic")) place_dynamic(module, *getter);
}

}  // namespace crosswarp::ir
