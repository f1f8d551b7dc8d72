#include "frontends/llvm/unrolling.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>

namespace crosswarp::ir {
namespace {

llvm::MDNode* unrolling_by(llvm::ConstantInt& count) {
  llvm::LLVMContext& context = count.getContext();
  if (count.isZero()) return llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.full"));
  return llvm::MDNode::get(
      context, {llvm::MDString::get(context, "llvm.loop.unroll.count"), llvm::ConstantAsMetadata::get(&count)});
}

}  // namespace

void request_unrolling(llvm::Module& module) {
  llvm::Function* request = module.getFunction("crosswarp.loop.unroll");
  while (request != nullptr && !request->use_empty()) {
    auto* call = llvm::cast<llvm::CallInst>(request->user_back());
    const llvm::LoopInfo loops{llvm::DominatorTree(*call->getFunction())};
    const llvm::Loop* loop = loops.getLoopFor(call->getParent());
    auto* count = llvm::dyn_cast<llvm::ConstantInt>(call->getArgOperand(0));
    if (loop != nullptr && count != nullptr)
      loop->setLoopID(llvm::makePostTransformationMetadata(module.getContext(), nullptr, {}, unrolling_by(*count)));
    call->eraseFromParent();
  }
}

}  // namespace crosswarp::ir
