#include "frontends/llvm/agreement.h"

#include <llvm/IR/IRBuilder.h>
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

constexpr llvm::StringLiteral kCounter = "crosswarp_count_agreeing";

bool is_counting_barrier(const llvm::Instruction& instruction) {
  constexpr uint64_t kTileBarrier = 3;
  if (callee_of(instruction) != "llvm.nvvm.barrier.cta.red.popc.all") return false;
  const auto* barrier = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(0));
  return barrier != nullptr && barrier->equalsInt(kTileBarrier);
}

// A function that does what `barrier` does, and takes the same arguments.
llvm::Function* counter_like(llvm::CallInst& barrier) {
  llvm::Module& module = *barrier.getModule();
  if (llvm::Function* made = module.getFunction(kCounter)) return made;
  auto* counter = llvm::Function::Create(barrier.getFunctionType(), llvm::Function::InternalLinkage, kCounter, module);
  counter->addFnAttr(llvm::Attribute::NoInline);
  counter->setConvergent();
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", counter));
  builder.CreateRet(builder.CreateCall(barrier.getCalledFunction(), {barrier.getArgOperand(0), counter->getArg(1)}));
  return counter;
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

void merge_counting_barriers(llvm::Function& kernel) {
  std::vector<llvm::CallInst*> barriers;
  for (const llvm::Function* reached : functions_reached_from(kernel)) {
    for (llvm::Instruction& instruction : llvm::instructions(kernel.getParent()->getFunction(reached->getName()))) {
      if (is_counting_barrier(instruction)) barriers.push_back(llvm::cast<llvm::CallInst>(&instruction));
    }
  }
  if (barriers.size() < 2) return;
  for (llvm::CallInst* barrier : barriers) {
    if (barrier->getFunction()->getName() != kCounter) barrier->setCalledFunction(counter_like(*barrier));
  }
}

}  // namespace crosswarp::ir
