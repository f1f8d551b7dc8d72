#include "frontends/llvm/tile_effects.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "frontends/llvm/lower.h"
#include "frontends/llvm/session.h"
#include "frontends/llvm/tile_outline.h"

namespace crosswarp::ir {
namespace {

using llvm::AtomicRMWInst;
using llvm::BasicBlock;
using llvm::Instruction;

bool is_update(const Instruction& instruction) {
  return llvm::isa<AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction);
}

bool prints(const Instruction& instruction) { return callee_of(instruction) == "vprintf"; }

bool is_tile_operation(const Instruction& instruction) { return callee_of(instruction).starts_with(tile::kPrefix); }

bool reads_thread_index(const Instruction& instruction) {
  llvm::StringRef name = callee_of(instruction);
  return name.consume_front("llvm.nvvm.read.ptx.sreg.") && (name.starts_with("tid.") || name.starts_with("lane"));
}

bool waits_for_threads(const Instruction& instruction) {
  const llvm::StringRef name = callee_of(instruction);
  return name.starts_with("crosswarp.warp.") ||
         (name.starts_with("llvm.nvvm.") && llvm::cast<llvm::CallBase>(instruction).isConvergent());
}

// Whether it is not idempotent: doing it twice differs from doing it once.
bool is_not_idempotent(const Instruction& instruction) {
  if (!is_update(instruction)) return prints(instruction);
  const auto* update = llvm::dyn_cast<AtomicRMWInst>(&instruction);
  return !instruction.use_empty() ||
         (update != nullptr && llvm::is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub, AtomicRMWInst::Xor,
                                                   AtomicRMWInst::Nand, AtomicRMWInst::FAdd, AtomicRMWInst::FSub},
                                                  update->getOperation()));
}

// Whether it may write memory that outlives the closure's call. A closure's first parameter is its captures. Its other
// parameters, and those of its callees, hold only arguments and results.
bool writes_outside(const Instruction& instruction, const llvm::Function& closure) {
  const llvm::Value* address = address_written_by(instruction);
  if (address == nullptr) return false;
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(address, objects, nullptr, 0);
  return instruction.isAtomic() || llvm::is_contained(objects, closure.getArg(0)) ||
         !llvm::all_of(objects, llvm::IsaPred<llvm::Argument, llvm::AllocaInst, llvm::ConstantData>);
}

[[noreturn]] void refuse(const llvm::Function& kernel, const Instruction& instruction, const llvm::Twine& reason) {
  fail("kernel " + kernel.getName() + place_of(instruction) + ": " + reason);
}

void check_in_closure(const llvm::Function& kernel, const Instruction& instruction, const llvm::Function& closure) {
  if (is_tile_operation(instruction)) {
    refuse(kernel, instruction,
           "a tile's closure runs for one value, so it cannot work on whole tiles. Compute this before the closure");
  }
  if (reads_thread_index(instruction) || waits_for_threads(instruction)) {
    refuse(kernel, instruction,
           "a tile's closure cannot depend on the thread that runs it. Tile::from_fn gives each value's place");
  }
  if (prints(instruction) || writes_outside(instruction, closure)) {
    refuse(kernel, instruction,
           "a tile's closure cannot have a side effect, since it also runs for padding, and more than once for some "
           "values. For an effect for each element, write the kernel by thread; for one for each tile, use tile::once");
  }
}

// Whether threads that run it with the same operands might get different results, as far as is known. Their own
// variables are left to the caller.
bool may_differ(const Instruction& instruction) {
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(load->getPointerOperand(), objects, nullptr, 0);
    return !llvm::all_of(objects, [](const llvm::Value* it) {
      const auto* parameter = llvm::dyn_cast<llvm::Argument>(it);
      return is_never_written(it) || llvm::isa<llvm::AllocaInst>(it) ||
             (parameter != nullptr && parameter->hasByValAttr());
    });
  }
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  llvm::StringRef name = callee_of(instruction);
  if (call == nullptr || is_tile_operation(instruction) || name.starts_with("__nv_")) return false;
  if (name.consume_front("llvm.nvvm.read.ptx.sreg.")) return !name.contains("ctaid.") && !name.starts_with("ntid.");
  return !name.starts_with("llvm.") || !call->doesNotAccessMemory() || call->isConvergent();
}

// A divergence analysis: the values and basic blocks that may differ between the threads of a CUDA block.
class Divergence {
 public:
  // Unless it `is_strict`, it leaves out what only a race or memory could make differ.
  Divergence(llvm::Function& kernel, bool is_strict) : after_(kernel) {
    std::vector<const Instruction*> own_loads;
    std::vector<const Instruction*> own_writes;
    for (const Instruction& instruction : llvm::instructions(kernel)) {
      if (reads_thread_index(instruction) || is_update(instruction) || (is_strict && may_differ(instruction)))
        values_.insert(&instruction);
      if (llvm::isa<llvm::LoadInst>(instruction) && may_be_own(instruction.getOperand(0)))
        own_loads.push_back(&instruction);
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      const bool is_call = call != nullptr && !is_tile_operation(*call) && !call->isLifetimeStartOrEnd();
      if ((is_call || address_written_by(instruction) != nullptr) &&
          llvm::any_of(instruction.operand_values(), may_be_own))
        own_writes.push_back(&instruction);
    }
    spread();
    const auto is_unknown = [&](const Instruction* write) {
      return affects(*write) || (llvm::isa<llvm::CallBase>(write) && !llvm::isa<llvm::MemSetInst>(write));
    };
    if (!is_strict || llvm::none_of(own_writes, is_unknown)) return;
    values_.insert_range(own_loads);
    spread();
  }

  bool affects(const Instruction& instruction) const {
    return blocks_.contains(instruction.getParent()) ||
           llvm::any_of(instruction.operand_values(), [&](const llvm::Value* operand) {
             return values_.contains(llvm::dyn_cast<Instruction>(operand));
           });
  }

 private:
  // Whether it may point to one of the thread's own variables.
  static bool may_be_own(const llvm::Value* value) {
    llvm::SmallVector<const llvm::Value*> objects;
    if (value->getType()->isPointerTy()) llvm::getUnderlyingObjects(value, objects, nullptr, 0);
    return llvm::any_of(objects, llvm::IsaPred<llvm::AllocaInst>);
  }

  void spread() {
    for (size_t next = 0; next < values_.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
      const Instruction* value = values_[next];
      for (const llvm::User* user : value->users()) values_.insert(llvm::cast<Instruction>(user));
      if (value->isTerminator()) add_arms(*value->getParent());
    }
  }

  // Marks all between a divergent branch and its post-dominator, and the phis there that tell its arms apart.
  void add_arms(const BasicBlock& branch) {
    const auto* node = after_.getNode(&branch)->getIDom();
    const BasicBlock* meeting = node != nullptr ? node->getBlock() : nullptr;
    llvm::SetVector<const BasicBlock*> reached(llvm::succ_begin(&branch), llvm::succ_end(&branch));
    for (size_t next = 0; next < reached.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
      const BasicBlock* block = reached[next];
      if (block == meeting) continue;
      blocks_.insert(block);
      reached.insert(llvm::succ_begin(block), llvm::succ_end(block));
    }
    if (meeting == nullptr) return;
    for (const llvm::PHINode& phi : meeting->phis()) {
      llvm::SmallPtrSet<const llvm::Value*, 4> choices;
      for (const BasicBlock* from : phi.blocks()) {
        if (from == &branch || (from != meeting && reached.contains(from)))
          choices.insert(phi.getIncomingValueForBlock(from));
      }
      if (choices.size() > 1) values_.insert(&phi);
    }
  }

  llvm::PostDominatorTree after_;
  llvm::SetVector<const Instruction*> values_;
  llvm::SmallPtrSet<const BasicBlock*, 16> blocks_;
};

// A call through a pointer is assumed to reach any function of `pointed_to`.
void check_closure(const llvm::Function& kernel, const llvm::Function& closure, Functions pointed_to) {
  std::vector<const llvm::Function*> functions = functions_reached_from(closure);
  const auto calls_pointer = [](const llvm::Function* function) {
    return llvm::any_of(llvm::instructions(function), [](const Instruction& instruction) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      return call != nullptr && call->isIndirectCall();
    });
  };
  if (llvm::any_of(functions, calls_pointer)) {
    for (const llvm::Function* target : pointed_to) llvm::append_range(functions, functions_reached_from(*target));
  }
  for (const llvm::Function* function : functions) {
    for (const Instruction& instruction : llvm::instructions(function)) check_in_closure(kernel, instruction, closure);
  }
}

// Whether it is an atomic load of something that the kernel may also write. Each thread would see another moment of it.
bool reads_own_writes(const Instruction& load) {
  if (!llvm::isa<llvm::LoadInst>(load) || !load.isAtomic()) return false;
  const llvm::Value* read = llvm::getUnderlyingObjectAggressive(load.getOperand(0));
  const auto is_known = llvm::IsaPred<llvm::Argument, llvm::GlobalVariable>;
  return llvm::any_of(llvm::instructions(load.getFunction()), [&](const Instruction& write) {
    if (!write.isAtomic() || address_written_by(write) == nullptr) return false;
    const llvm::Value* written = llvm::getUnderlyingObjectAggressive(address_written_by(write));
    return written == read || !is_known(written) || !is_known(read);
  });
}

void refuse_repeated(const llvm::Function& kernel, const Instruction& instruction) {
  refuse(kernel, instruction,
         llvm::Twine("all 256 threads of a tile would repeat this ") + (prints(instruction) ? "print" : "atomic") +
             ". Put it in tile::once(|| ..)");
}

}  // namespace

void check_tile_effects(llvm::Function& outline, Functions pointed_to) {
  for (const Instruction& instruction : llvm::instructions(outline)) {
    if (callee_of(instruction) != tile::kClosure) continue;
    check_closure(outline, *llvm::cast<llvm::Function>(instruction.getOperand(0)), pointed_to);
  }
  const Divergence divergence(outline, false);
  const Divergence doubt(outline, llvm::is_contained(undefined_in(outline), tile::kUniform));
  for (const Instruction& instruction : llvm::instructions(outline)) {
    if (is_tile_operation(instruction) && divergence.affects(instruction)) {
      refuse(outline, instruction,
             "a tile is spread over all of a block's threads, but this operation on one depends on which thread runs "
             "it. Move it out of tile::once, and of any branch on a thread's index");
    }
    if (is_tile_operation(instruction) && doubt.affects(instruction)) {
      refuse(outline, instruction,
             "all of a block's threads must do this together, but it depends on something that may differ between "
             "them, such as an atomic's value. Only parameters, inputs, indices and reductions are known not to");
    }
    if (is_not_idempotent(instruction) && !divergence.affects(instruction)) refuse_repeated(outline, instruction);
    if (reads_own_writes(instruction) && !divergence.affects(instruction)) {
      refuse(outline, instruction,
             "all 256 threads of a tile would load this atomic, some before the kernel writes it and some after. Load "
             "it in tile::once(|| ..), which returns the value");
    }
  }
  // What could not be inlined, and so may be called by every thread.
  for (const llvm::Function* function : functions_reached_from(outline)) {
    if (function == &outline) continue;
    for (const Instruction& instruction : llvm::instructions(function)) {
      if (is_not_idempotent(instruction) || is_tile_operation(instruction)) {
        refuse(outline, instruction,
               "the build cannot follow a tile or a side effect through recursion or a function pointer. Call this "
               "function directly");
      }
    }
  }
}

}  // namespace crosswarp::ir
