#include "frontends/llvm/tile_outline.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "frontends/llvm/lower.h"
#include "frontends/llvm/tile_effects.h"
#include "frontends/llvm/tile_use.h"

namespace crosswarp::ir {
namespace {

using llvm::CallInst;
using llvm::Instruction;
using llvm::Value;

enum LoadOperand : uint8_t { kSite, kTensor, kAxis, kSize, kIndex, kReach };
enum StoreOperand : uint8_t { kLineage, kPiece, kPieceAxis, kIsPart };

// For each load site: whether the launch checks its index in every kernel that contains it.
using CheckedSites = std::map<int64_t, bool>;

std::vector<CallInst*> calls_of(const llvm::Module& module, llvm::StringRef name) {
  std::vector<CallInst*> calls;
  if (llvm::Function* function = module.getFunction(name)) {
    for (llvm::User* user : function->users()) calls.push_back(llvm::cast<CallInst>(user));
  }
  return calls;
}

void replace_calls(llvm::Module& module, llvm::StringRef name, llvm::function_ref<bool(const CallInst&)> result) {
  for (CallInst* call : calls_of(module, name)) {
    if (!call->use_empty()) call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), result(*call) ? 1 : 0));
    call->eraseFromParent();
  }
}

int64_t constant_at(const Instruction& call, unsigned operand) {
  return static_cast<int64_t>(llvm::cast<llvm::ConstantInt>(call.getOperand(operand))->getZExtValue());
}

// A panic ends the launch, so the outline assumes that none happens.
void drop_panics(llvm::Module& outline) {
  for (llvm::Function& function : outline) {
    for (llvm::BasicBlock& block : function) {
      if (llvm::isa<llvm::UnreachableInst>(block.getTerminator()))
        llvm::changeToUnreachable(&*block.getFirstNonPHIIt());
    }
  }
}

// A copy of the module with `is_outline()` true, everything marked for inlining, and panics removed.
std::unique_ptr<llvm::Module> outline_of(const llvm::Module& module, const Machine& machine,
                                         const std::vector<std::string>& kernels) {
  std::unique_ptr<llvm::Module> outline = llvm::CloneModule(module);
  replace_calls(*outline, tile::kIsOutline, [](const CallInst&) { return true; });
  set_device_attributes(*outline);
  for (llvm::Function& function : *outline) {
    if (function.getName().starts_with(tile::kPrefix)) make_opaque(function);
    if (function.isDeclaration() || llvm::is_contained(kernels, function.getName())) continue;
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
    for (llvm::User* user : function.users()) {
      if (auto* call = llvm::dyn_cast<CallInst>(user)) call->removeFnAttr(llvm::Attribute::NoInline);
    }
  }
  drop_panics(*outline);
  machine.run(*outline, "globaldce,function(simplifycfg),globaldce");
  return outline;
}

// The functions that the kernel may call through a pointer, kept alive because optimisation would drop them with the
// closures that hold their addresses. Those of `core::fmt` are only for panics, and are left out.
std::vector<const llvm::Function*> keep_pointed_to(llvm::Function& kernel) {
  std::vector<const llvm::Function*> kept;
  for (const llvm::Function* function : functions_reached_from(kernel)) {
    if (!function->hasAddressTaken() || shown_name(function->getName()).find("core::fmt") != std::string::npos)
      continue;
    kernel.getParent()->getFunction(function->getName())->setLinkage(llvm::GlobalValue::ExternalLinkage);
    kept.push_back(function);
  }
  return kept;
}

// A load's index as a TileUse has it: a constant, a block index, kStrip or kComputed.
int64_t index_of(const Value* index) {
  constexpr unsigned kBits = 31;  // So that a condition on it cannot overflow.
  if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(index)) {
    if (constant->getSExtValue() == -2) return TileUse::kStrip;
    return constant->getValue().isIntN(kBits) ? constant->getSExtValue() : TileUse::kComputed;
  }
  const auto* widened = llvm::dyn_cast<llvm::ZExtInst>(index);
  const auto* read = widened != nullptr ? llvm::dyn_cast<Instruction>(widened->getOperand(0)) : nullptr;
  const llvm::StringRef name = read != nullptr ? callee_of(*read) : "";
  if (name == "llvm.nvvm.read.ptx.sreg.ctaid.x") return TileUse::kBlockX;
  return name == "llvm.nvvm.read.ptx.sreg.ctaid.y" ? TileUse::kBlockY : TileUse::kComputed;
}

// Whether a load's index may depend on the piece's own along this axis. A strip's, or a piece's own load's, is unknown.
bool may_follow_piece(const Value* index, int64_t axis) {
  if (llvm::isa<llvm::Constant>(index)) return index_of(index) < 0;
  llvm::SetVector<const Value*> reached;
  reached.insert(index);
  for (size_t next = 0; next < reached.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
    const auto* instruction = llvm::dyn_cast<Instruction>(reached[next]);
    if (instruction == nullptr) continue;
    if (instruction->mayReadFromMemory() || callee_of(*instruction).ends_with(axis == 0 ? "ctaid.x" : "ctaid.y"))
      return true;
    reached.insert_range(instruction->operand_values());
  }
  return false;
}

// Whether a reduction's result flows into an atomic, which then combines the results of the blocks.
bool reaches_atomic(const Instruction& result) {
  llvm::SetVector<const Value*> reached;
  reached.insert(&result);
  for (size_t next = 0; next < reached.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
    const Value* value = reached[next];
    reached.insert(value->user_begin(), value->user_end());
  }
  return llvm::any_of(reached, llvm::IsaPred<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>);
}

// Collects the TileUses of one kernel's outline.
class Reader {
 public:
  Reader(llvm::Function& kernel, CheckedSites& checked) : kernel_(kernel), before_(kernel) {
    int64_t reductions = 0;
    for (const Instruction& call : llvm::instructions(kernel)) {
      const llvm::StringRef name = callee_of(call);
      if (name == tile::kLoad) {
        const bool is_checked = is_known_at_launch(call);
        checked.try_emplace(constant_at(call, kSite), true).first->second &= is_checked;
        if (is_checked) add({.kind = TileUse::kLoaded}, call);
      } else if (name == tile::kReduce) {
        add_lineage({.kind = reaches_atomic(call) ? TileUse::kGathered : TileUse::kReduced, .target = reductions++},
                    call);
      } else if (name == tile::kPair) {
        add_lineage({.kind = TileUse::kPaired, .target = reductions++}, call);
      } else if (name == tile::kStore) {
        for (const llvm::Argument* piece : sources_of<llvm::Argument>(call.getOperand(kPiece))) {
          const auto kind = constant_at(call, kIsPart) != 0 ? TileUse::kRepeated : TileUse::kStored;
          add_lineage({kind, piece->getArgNo(), constant_at(call, kPieceAxis)}, call);
        }
      }
    }
  }

  std::vector<std::string> markers() && { return std::move(markers_); }

 private:
  // Whether the launch can check this load instead: its tensor and index are known then, and it runs on every path.
  bool is_known_at_launch(const Instruction& load) const {
    const auto is_always_first = [&](const llvm::BasicBlock& block) {
      return !llvm::isa<llvm::ReturnInst>(block.getTerminator()) || before_.dominates(load.getParent(), &block);
    };
    return llvm::isa<llvm::Argument>(load.getOperand(kTensor)) && index_of(load.getOperand(kIndex)) > TileUse::kStrip &&
           llvm::all_of(kernel_, is_always_first);
  }

  // Traces a value back through selects, phis and ORs to the Sources that it may come from. With `through_memory`, a
  // load may give any value that is stored, which covers an array of tiles or views with a variable index.
  template <class Source>
  std::vector<const Source*> sources_of(const Value* start, bool through_memory = false) const {
    llvm::SetVector<const Value*> reached;
    reached.insert(start);
    std::vector<const Source*> sources;
    for (size_t next = 0; next < reached.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
      const Value* value = reached[next];
      if (const auto* source = llvm::dyn_cast<Source>(value)) {
        sources.push_back(source);
      } else if (const auto* choice = llvm::dyn_cast<llvm::SelectInst>(value)) {
        reached.insert(choice->getTrueValue());
        reached.insert(choice->getFalseValue());
      } else if (llvm::isa<llvm::PHINode, llvm::BinaryOperator, llvm::FreezeInst>(value)) {
        for (const Value* operand : llvm::cast<Instruction>(value)->operand_values()) reached.insert(operand);
      } else if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(value); load != nullptr && through_memory) {
        for (const Instruction& instruction : llvm::instructions(kernel_)) {
          const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
          if (store != nullptr && may_feed(*store, *load)) reached.insert(store->getValueOperand());
        }
      }
    }
    return sources;
  }

  // A cheap alias test. A lineage's two axes are adjacent 8-byte words, and a tile's size is a multiple of 16 bytes, so
  // bit 3 of the offset tells the axes apart.
  static bool may_feed(const llvm::StoreInst& store, const llvm::LoadInst& load) {
    if (store.getValueOperand()->getType() != load.getType()) return false;
    const auto half_of = [&](const Value* address) {
      llvm::APInt offset(64, 0);
      while (const auto* step = llvm::dyn_cast<llvm::GEPOperator>(address)) {
        llvm::SmallMapVector<Value*, llvm::APInt, 4> variable;
        step->collectOffset(load.getDataLayout(), 64, variable, offset);
        address = step->getPointerOperand();
      }
      return offset[3];
    };
    return load.getType()->isPointerTy() || half_of(store.getPointerOperand()) == half_of(load.getPointerOperand());
  }

  // Adds a use for each load that the call's tile came from.
  void add_lineage(const TileUse& use, const Instruction& call) {
    for (const CallInst* load : sources_of<CallInst>(call.getOperand(kLineage), use.kind < TileUse::kStored)) {
      if (callee_of(*load) == tile::kLoad) add(use, *load);
    }
  }

  void add(TileUse use, const Instruction& load) {
    use.axis = constant_at(load, kAxis);
    use.size = constant_at(load, kSize);
    use.index = index_of(load.getOperand(kIndex));
    use.reach = constant_at(load, kReach);
    if (use.kind == TileUse::kRepeated &&
        (use.reach == TileUse::kShifted || may_follow_piece(load.getOperand(kIndex), use.target_axis)))
      return;
    for (const llvm::Argument* tensor : sources_of<llvm::Argument>(load.getOperand(kTensor), true)) {
      use.parameter = tensor->getArgNo();
      markers_.push_back(use.marker());
    }
  }

  const llvm::Function& kernel_;
  llvm::DominatorTree before_;
  std::vector<std::string> markers_;
};

}  // namespace

std::map<std::string, std::vector<std::string>> read_tile_outlines(llvm::Module& module, const Machine& machine,
                                                                   std::span<llvm::Function* const> kernels) {
  if (module.getFunction(tile::kIsOutline) == nullptr) return {};
  // Number the loads before the copy is made, so that a site means the same in both.
  for (const auto [site, call] : llvm::enumerate(calls_of(module, tile::kLoad))) {
    call->setArgOperand(kSite, llvm::ConstantInt::get(call->getArgOperand(kSite)->getType(), site));
  }
  std::vector<std::string> names;
  for (const llvm::Function* kernel : kernels) {
    if (is_kernel(*kernel) && llvm::is_contained(undefined_in(*kernel), tile::kIsOutline)) {
      names.push_back(kernel->getName().str());
    }
  }
  const std::unique_ptr<llvm::Module> outline = outline_of(module, machine, names);
  std::map<std::string, std::vector<const llvm::Function*>> pointed_to;
  for (const std::string& name : names) pointed_to[name] = keep_pointed_to(*outline->getFunction(name));
  machine.run(*outline, "default<O2>");
  drop_panics(*outline);
  machine.run(*outline, "function(simplifycfg),globaldce");

  std::map<std::string, std::vector<std::string>> markers;
  CheckedSites checked;
  for (const std::string& name : names) {
    check_tile_effects(*outline->getFunction(name), pointed_to[name]);
    markers[name] = Reader(*outline->getFunction(name), checked).markers();
  }
  replace_calls(module, tile::kLoad, [&](const CallInst& call) { return !checked[constant_at(call, kSite)]; });
  for (const llvm::StringRef name :
       {tile::kIsOutline, tile::kStore, tile::kReduce, tile::kPair, tile::kUniform, tile::kSame, tile::kClosure}) {
    replace_calls(module, name, [](const CallInst&) { return false; });
  }
  machine.run(module, "globaldce");
  return markers;
}

}  // namespace crosswarp::ir
