#include "frontends/llvm/instructions.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include <array>

#include "frontends/llvm/session.h"
#include "frontends/llvm/shared_memory.h"

namespace crosswarp::ir {
namespace {

using llvm::AtomicOrdering;
using llvm::AtomicRMWInst;
using llvm::StringRef;
using Builder = llvm::IRBuilder<>;

constexpr unsigned kGlobalSpace = 1;

// In the order of the crate's enum.
constexpr std::array kOrderings{AtomicOrdering::Monotonic, AtomicOrdering::Acquire, AtomicOrdering::Release,
                                AtomicOrdering::AcquireRelease, AtomicOrdering::SequentiallyConsistent};

llvm::BasicBlock* new_block(llvm::Function& function) {
  return llvm::BasicBlock::Create(function.getContext(), "", &function);
}

void define_conversion(llvm::Function& function, StringRef format) {
  Builder builder(new_block(function));
  llvm::Type* half = format.starts_with("bf16") ? builder.getBFloatTy() : builder.getHalfTy();
  llvm::Value* value = function.getArg(0);
  llvm::Type* result = function.getReturnType();
  builder.CreateRet(result->isIntegerTy() ? builder.CreateBitCast(builder.CreateFPTrunc(value, half), result)
                                          : builder.CreateFPExt(builder.CreateBitCast(value, half), result));
}

void define_address(llvm::Function& function, unsigned space) {
  Builder builder(new_block(function));
  llvm::Value* address = builder.CreateAddrSpaceCast(function.getArg(0), builder.getPtrTy(space));
  builder.CreateRet(builder.CreatePtrToInt(address, function.getReturnType()));
}

void define_pack(llvm::Function& function) {
  Builder builder(new_block(function));
  llvm::Value* pair = llvm::PoisonValue::get(llvm::FixedVectorType::get(builder.getInt16Ty(), 2));
  for (llvm::Argument& half : function.args()) pair = builder.CreateInsertElement(pair, &half, half.getArgNo());
  builder.CreateRet(builder.CreateBitCast(pair, function.getReturnType()));
}

AtomicRMWInst::BinOp update_named(StringRef name) {
  for (unsigned number = AtomicRMWInst::FIRST_BINOP; number <= AtomicRMWInst::LAST_BINOP; ++number) {
    const auto update = static_cast<AtomicRMWInst::BinOp>(number);
    if (AtomicRMWInst::getOperationName(update) == name) return update;
  }
  fail("LLVM has no atomic operation " + name);
}

// A load cannot release, and a store cannot acquire. Asking for that gives sequential consistency instead.
AtomicOrdering short_of(AtomicOrdering other_half, AtomicOrdering ordering) {
  const bool is_invalid = ordering == other_half || ordering == AtomicOrdering::AcquireRelease;
  return is_invalid ? AtomicOrdering::SequentiallyConsistent : ordering;
}

// Fills `block` with the operation for one ordering.
void add_atomic(llvm::BasicBlock* block, StringRef operation, AtomicOrdering ordering, llvm::SyncScope::ID scope) {
  Builder builder(block);
  const llvm::Function& function = *block->getParent();
  llvm::Value* address = function.getArg(0);
  llvm::Value* operand = function.getArg(1);
  if (operation == "load") {
    llvm::LoadInst* load = builder.CreateLoad(function.getReturnType(), address);
    load->setAtomic(short_of(AtomicOrdering::Release, ordering), scope);
    builder.CreateRet(load);
  } else if (operation == "store") {
    builder.CreateStore(operand, address)->setAtomic(short_of(AtomicOrdering::Acquire, ordering), scope);
    builder.CreateRetVoid();
  } else if (operation == "cmpxchg") {
    const AtomicOrdering on_failure = llvm::AtomicCmpXchgInst::getStrongestFailureOrdering(ordering);
    auto* pair = builder.CreateAtomicCmpXchg(address, operand, function.getArg(2), {}, ordering, on_failure, scope);
    builder.CreateRet(builder.CreateExtractValue(pair, 0));
  } else {
    // An `f16` arrives as its bits.
    if (operation == "fadd" && operand->getType()->isIntegerTy())
      operand = builder.CreateBitCast(operand, builder.getHalfTy());
    llvm::Value* old = builder.CreateAtomicRMW(update_named(operation), address, operand, {}, ordering, scope);
    builder.CreateRet(builder.CreateBitCast(old, function.getReturnType()));
  }
}

// The switch folds away wherever the ordering is a constant.
void define_atomic(llvm::Function& function, StringRef name) {
  const auto [scope, rest] = name.split('.');
  const llvm::SyncScope::ID among = scope == "system" ? llvm::SyncScope::ID{llvm::SyncScope::System}
                                                      : function.getContext().getOrInsertSyncScopeID(scope);
  Builder builder(new_block(function));
  llvm::SwitchInst* choice = builder.CreateSwitch(function.getArg(function.arg_size() - 1), nullptr);
  for (const auto [number, ordering] : llvm::enumerate(kOrderings)) {
    llvm::BasicBlock* block = new_block(function);
    add_atomic(block, rest.split('.').first, ordering, among);
    choice->addCase(builder.getInt8(number), block);
    choice->setDefaultDest(block);
  }
}

void add_fences(AtomicRMWInst& update) {
  const AtomicOrdering ordering = update.getOrdering();
  Builder builder(&update);
  if (llvm::isReleaseOrStronger(ordering)) builder.CreateFence(ordering, update.getSyncScopeID());
  builder.SetInsertPoint(update.getNextNode());
  if (llvm::isAcquireOrStronger(ordering)) builder.CreateFence(AtomicOrdering::Acquire, update.getSyncScopeID());
  update.setOrdering(AtomicOrdering::Monotonic);
}

constexpr uint64_t kWordBytes = 4;

bool is_narrow_update(const llvm::Instruction& instruction) {
  return llvm::isa<AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction) &&
         instruction.getDataLayout().getTypeStoreSize(instruction.getOperand(1)->getType()) < kWordBytes;
}

void pad_to_words(llvm::GlobalVariable& variable) {
  const llvm::DataLayout& layout = variable.getDataLayout();
  variable.setAlignment(std::max(layout.getPreferredAlign(&variable), llvm::Align(kWordBytes)));
  const uint64_t rest = layout.getTypeAllocSize(variable.getValueType()) % kWordBytes;
  if (rest == 0) return;
  auto* bytes = llvm::ArrayType::get(llvm::Type::getInt8Ty(variable.getContext()), kWordBytes - rest);
  llvm::Constant* value = variable.getInitializer();
  // Shared memory must stay without a value.
  llvm::Constant* padding =
      llvm::isa<llvm::UndefValue>(value) ? llvm::UndefValue::get(bytes) : llvm::Constant::getNullValue(bytes);
  variable.replaceInitializer(llvm::ConstantStruct::getAnon({value, padding}, true));
}

}  // namespace

void define_instructions(llvm::Module& module, int capability) {
  for (llvm::Function& function : module) {
    StringRef name = function.getName();
    if (!function.isDeclaration() || !name.consume_front("crosswarp.")) continue;
    if (name.consume_front("narrow.") || name.consume_front("widen.")) {
      define_conversion(function, name);
    } else if (name.consume_front("atomic.")) {
      define_atomic(function, name);
    } else if (name == "shared.address" || name == "global.address") {
      define_address(function, name.starts_with("shared") ? kSharedSpace : kGlobalSpace);
    } else if (name == "pack") {
      define_pack(function);
    } else if (name == "target.capability") {
      Builder(new_block(function)).CreateRet(llvm::ConstantInt::get(function.getReturnType(), capability));
    } else {
      continue;
    }
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

void fence_atomic_updates(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (auto* update = llvm::dyn_cast<AtomicRMWInst>(&instruction)) add_fences(*update);
      auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction);
      if (fence != nullptr && fence->getSyncScopeID() == llvm::SyncScope::SingleThread) {
        fence->setSyncScopeID(module.getContext().getOrInsertSyncScopeID("block"));
      }
    }
  }
}

void pad_for_narrow_atomics(llvm::Module& module) {
  const auto has_one = [](llvm::Function& function) {
    return llvm::any_of(llvm::instructions(function), is_narrow_update);
  };
  if (llvm::none_of(module, has_one)) return;
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.hasLocalLinkage() && !variable.isConstant()) pad_to_words(variable);
  }
}

}  // namespace crosswarp::ir
