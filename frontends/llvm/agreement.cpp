#include "frontends/llvm/agreement.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

#include "frontends/llvm/lower.h"

namespace crosswarp::ir {
namespace {

// Arithmetic on a variable's address is constant, but takes instructions.
bool is_made_of_constants(const llvm::Value* value) {
  if (llvm::isa<llvm::Constant>(value)) return true;
  return llvm::isa<llvm::BinaryOperator, llvm::CastInst>(value) &&
         llvm::all_of(llvm::cast<llvm::User>(value)->operand_values(), is_made_of_constants);
}

llvm::Value* computed_again(llvm::Value* value, llvm::Instruction& before) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (instruction == nullptr) return value;
  llvm::Instruction* copy = instruction->clone();
  for (llvm::Use& operand : copy->operands()) operand = computed_again(operand, before);
  copy->insertBefore(before.getIterator());
  return copy;
}

}  // namespace

void fold_agreement(llvm::Function& kernel) {
  const llvm::Value* agreed = kernel.getParent()->getNamedGlobal("crosswarp_agreed_tiles");
  if (agreed == nullptr || !is_kernel(kernel)) return;
  const auto is_agreed = [&](const llvm::Value* value) { return value->stripPointerCasts() == agreed; };
  const auto uses_it = [&](const llvm::Instruction& it) { return llvm::any_of(it.operand_values(), is_agreed); };
  for (const llvm::Function* function : functions_reached_from(kernel)) {
    if (function != &kernel && llvm::any_of(llvm::instructions(function), uses_it)) return;
  }
  llvm::Value* identity = nullptr;
  std::vector<llvm::Instruction*> accesses;
  for (llvm::Instruction& instruction : llvm::make_filter_range(llvm::instructions(kernel), uses_it)) {
    accesses.push_back(&instruction);
    if (llvm::isa<llvm::LoadInst>(instruction)) continue;
    if (!llvm::isa<llvm::StoreInst>(instruction)) return;
    if (identity != nullptr && identity != instruction.getOperand(0)) return;
    identity = instruction.getOperand(0);
  }
  if (identity == nullptr || !is_made_of_constants(identity)) return;
  for (llvm::Instruction* access : accesses) {
    if (llvm::isa<llvm::LoadInst>(access)) access->replaceAllUsesWith(computed_again(identity, *access));
    access->eraseFromParent();
  }
}

}  // namespace crosswarp::ir
