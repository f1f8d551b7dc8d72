#include "frontends/llvm/lanes.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "frontends/llvm/lower.h"

namespace crosswarp::ir {
namespace {

using llvm::CallInst;
using llvm::Instruction;
using llvm::Value;
using Builder = llvm::IRBuilder<>;

constexpr llvm::StringLiteral kWarpPrefix = "crosswarp.warp.";
constexpr llvm::StringLiteral kWarpSite = "crosswarp.warp.site";
constexpr llvm::StringLiteral kShuffle = "crosswarp.warp.shuffle.";

enum Operand : uint8_t { kMask, kValue, kDistance, kLastLane, kSource, kLocation, kReport };

bool is_shuffle(const Instruction& instruction) { return callee_of(instruction).starts_with(kShuffle); }

// Whether the user only computes a value from this operand.
bool passes_on(const llvm::Use& use) {
  const auto* user = llvm::cast<Instruction>(use.getUser());
  if (is_shuffle(*user)) return use.getOperandNo() == kValue;
  if (const auto* call = llvm::dyn_cast<CallInst>(user)) {
    return call->doesNotAccessMemory() && !call->isConvergent() && !call->getType()->isVoidTy();
  }
  return !user->isTerminator() && !user->mayReadOrWriteMemory();
}

Value* call_intrinsic(Builder& builder, const llvm::Twine& name, llvm::ArrayRef<Value*> arguments) {
  return builder.CreateIntrinsic(llvm::Intrinsic::lookupIntrinsicID(("llvm.nvvm." + name).str()), {}, arguments);
}

// Adds the flags to one function, and the checks of them.
class TaintTracker {
 public:
  explicit TaintTracker(llvm::Function& function) : function_(function) {
    for (Instruction& instruction : llvm::instructions(function)) {
      if (is_shuffle(instruction)) origins_[&instruction] = llvm::cast<CallInst>(&instruction);
    }
    // Follow uses from the shuffles: a pure instruction passes the flag on, and any other is an effect to check.
    for (size_t next = 0; next < origins_.size(); ++next) {
      const auto [value, origin] = *(origins_.begin() + next);
      for (llvm::Use& use : value->uses()) {
        auto* user = llvm::cast<Instruction>(use.getUser());
        if (passes_on(use)) {
          origins_.insert({user, origin});
        } else {
          effects_.push_back(&use);
        }
      }
    }
  }

  void check() {
    add_flags();
    for (const llvm::Use* use : effects_) {
      auto* effect = llvm::cast<Instruction>(use->getUser());
      const CallInst* origin = origins_.lookup(llvm::cast<Instruction>(use->get()));
      Builder builder(llvm::SplitBlockAndInsertIfThen(flag_of(use->get()), effect->getIterator(), true));
      auto* report = llvm::cast<llvm::Function>(origin->getArgOperand(kReport));
      builder.CreateCall(report, origin->getArgOperand(kLocation));
    }
    for (const auto& [value, origin] : origins_) {
      if (value == origin) lower(*origin);
    }
  }

 private:
  Value* flag_of(Value* value) const {
    Value* flag = flags_.lookup(value);
    return flag != nullptr ? flag : llvm::ConstantInt::getFalse(function_.getContext());
  }

  // In this order, only a phi can come before one of its operands.
  void add_flags() {
    std::vector<Instruction*> ordered;
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function_)) {
      for (Instruction& instruction : *block) {
        if (origins_.contains(&instruction)) ordered.push_back(&instruction);
      }
    }
    for (Instruction* instruction : ordered) flags_[instruction] = new_flag(*instruction);
    for (Instruction* instruction : ordered) {
      auto* phi = llvm::dyn_cast<llvm::PHINode>(instruction);
      if (phi == nullptr) continue;
      for (const auto [value, block] : llvm::zip(phi->incoming_values(), phi->blocks())) {
        llvm::cast<llvm::PHINode>(flags_[phi])->addIncoming(flag_of(value), block);
      }
    }
  }

  // Emits the flag of one instruction, from the flags of its operands.
  Value* new_flag(Instruction& instruction) const {
    Builder builder(&instruction);
    const auto flag = [&](unsigned operand) { return flag_of(instruction.getOperand(operand)); };
    if (llvm::isa<llvm::PHINode>(instruction)) return builder.CreatePHI(builder.getInt1Ty(), 0);
    if (is_shuffle(instruction)) {
      // The result is good only if the source lane is present and its own value is good. A ballot tells both, since an
      // absent lane casts no vote.
      Value* good =
          call_intrinsic(builder, "vote.ballot.sync", {instruction.getOperand(kMask), builder.CreateNot(flag(kValue))});
      return builder.CreateIsNull(
          builder.CreateAnd(good, builder.CreateShl(builder.getInt32(1), instruction.getOperand(kSource))));
    }
    if (llvm::isa<llvm::SelectInst>(instruction) && !instruction.getOperand(0)->getType()->isVectorTy()) {
      Value* chosen = builder.CreateSelect(builder.CreateFreeze(instruction.getOperand(0)), flag(1), flag(2));
      return builder.CreateAnd(builder.CreateOr(flag(0), chosen), builder.CreateNot(is_settled(builder, instruction)));
    }
    Value* any = builder.getFalse();
    for (Value* operand : instruction.operand_values()) any = builder.CreateOr(flag_of(operand), any);
    return builder.CreateAnd(any, builder.CreateNot(is_settled(builder, instruction)));
  }

  // Whether an operand without a flag decides the result alone, as in `false && x` and `0 * x`.
  Value* is_settled(Builder& builder, Instruction& instruction) const {
    Value* settled = builder.getFalse();
    if (!instruction.getType()->isIntegerTy()) return settled;
    const auto add = [&](unsigned index, Value* decisive) {
      Value* operand = instruction.getOperand(index);
      Value* decides = builder.CreateICmpEQ(builder.CreateFreeze(operand), builder.CreateFreeze(decisive));
      settled = builder.CreateOr(builder.CreateAnd(decides, builder.CreateNot(flag_of(operand))), settled);
    };
    const unsigned opcode = instruction.getOpcode();
    if (opcode == Instruction::Select && instruction.getType()->isIntegerTy(1) &&
        !flags_.contains(instruction.getOperand(2))) {
      add(1, instruction.getOperand(2));
    } else if (llvm::Constant* absorber = llvm::ConstantExpr::getBinOpAbsorber(opcode, instruction.getType())) {
      add(0, absorber);
      add(1, absorber);
    }
    return settled;
  }

  // Replaces the pseudo-shuffle with the real intrinsic.
  static void lower(CallInst& shuffle) {
    Builder builder(&shuffle);
    const llvm::SmallVector<Value*> arguments(shuffle.arg_begin(), shuffle.arg_begin() + kSource);
    const llvm::StringRef mode = callee_of(shuffle).drop_front(kShuffle.size());
    shuffle.replaceAllUsesWith(call_intrinsic(builder, "shfl.sync." + mode + ".i32", arguments));
    shuffle.eraseFromParent();
  }

  llvm::Function& function_;
  llvm::MapVector<Instruction*, CallInst*> origins_;  // Each value that needs a flag, and a shuffle that it comes from.
  llvm::DenseMap<Value*, Value*> flags_;
  std::vector<const llvm::Use*> effects_;
};

}  // namespace

void declare_warp_operations(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.getName().starts_with(kWarpPrefix)) make_opaque(function);
  }
}

void number_warp_sites(llvm::Module& module) {
  llvm::Function* site = module.getFunction(kWarpSite);
  if (site == nullptr) return;
  llvm::MapVector<llvm::Function*, std::vector<Instruction*>> calls;
  for (llvm::Function& function : module) {
    for (Instruction& instruction : llvm::instructions(function)) {
      if (callee_of(instruction) == kWarpSite) calls[&function].push_back(&instruction);
    }
  }
  const bool all_in_kernels = llvm::all_of(calls, [](const auto& pair) { return is_kernel(*pair.first); });
  uint64_t count = 0;
  for (const auto& [function, its_calls] : calls) {
    for (Instruction* call : its_calls) {
      const uint64_t number = all_in_kernels && its_calls.size() == 1 ? 0 : ++count;
      llvm::replaceAndRecursivelySimplify(call, llvm::ConstantInt::get(call->getType(), number));
    }
    llvm::removeUnreachableBlocks(*function);
  }
  while (!site->use_empty()) llvm::cast<Instruction>(site->user_back())->eraseFromParent();
}

void check_shuffles(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (llvm::any_of(llvm::instructions(function), is_shuffle)) TaintTracker(function).check();
  }
}

}  // namespace crosswarp::ir
