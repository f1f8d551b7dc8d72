#include "frontends/llvm/lower.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include <array>
#include <span>

#include "abi/base/limits.h"
#include "abi/base/panic.h"
#include "frontends/llvm/session.h"

namespace crosswarp::ir {
namespace {

using llvm::Attribute;

constexpr llvm::StringLiteral kKept = "crosswarp-kept";
// The start of the names of the functions in which panics end. See the crate's panic.rs.
constexpr llvm::StringLiteral kPanicReport = "crosswarp_panic_report";

bool is_kept(const llvm::GlobalValue& value) {
  if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&value)) return variable->isExternallyInitialized();
  const auto* function = llvm::dyn_cast<llvm::Function>(&value);
  return function != nullptr && function->hasFnAttribute(kKept);
}

void replace(llvm::Instruction& old, llvm::Value* replacement) {
  old.replaceAllUsesWith(replacement);
  old.eraseFromParent();
}

void resolve_intrinsic(llvm::Function& declaration, const std::string& name) {
  const llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(name);
  llvm::SmallVector<llvm::Type*> overloads;
  if (!llvm::Intrinsic::getIntrinsicSignature(id, declaration.getFunctionType(), overloads)) {
    fail("LLVM has no intrinsic " + name + " of the declared type");
  }
  declaration.replaceAllUsesWith(llvm::Intrinsic::getOrInsertDeclaration(declaration.getParent(), id, overloads));
  declaration.eraseFromParent();
}

void define_as_empty(llvm::Function& declaration) {
  llvm::LLVMContext& context = declaration.getContext();
  llvm::ReturnInst::Create(context, llvm::BasicBlock::Create(context, "", &declaration));
  declaration.setLinkage(llvm::GlobalValue::InternalLinkage);
}

llvm::Function* formatting_report(const llvm::Module& module) {
  return module.getFunction(kPanicReport.str() + "_formatted");
}

uint64_t local_bytes(const llvm::Function& function) {
  uint64_t bytes = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (local != nullptr) bytes += function.getDataLayout().getTypeAllocSize(local->getAllocatedType());
  }
  return bytes;
}

// The user's files are those with relative paths.
bool is_users(const llvm::DILocation& frame) {
  return frame.getLine() != 0 && frame.getDirectory().empty() && !frame.getFilename().starts_with("/");
}

}  // namespace

bool is_never_written(const llvm::Value* object) {
  if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(object)) return variable->isConstant();
  const auto* parameter = llvm::dyn_cast<llvm::Argument>(object);
  return parameter != nullptr && parameter->hasNoAliasAttr();
}

llvm::StringRef callee_of(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && call->getCalledFunction() != nullptr ? call->getCalledFunction()->getName() : "";
}

const llvm::Value* address_written_by(const llvm::Instruction& instruction) {
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) return store->getPointerOperand();
  const bool writes_first = llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst, llvm::MemIntrinsic>(instruction);
  return writes_first ? instruction.getOperand(0) : nullptr;
}

const llvm::DILocation* users_frame(const llvm::Instruction& instruction) {
  const llvm::DILocation* frame = instruction.getDebugLoc();
  while (frame != nullptr && !is_users(*frame) && frame->getInlinedAt() != nullptr) frame = frame->getInlinedAt();
  return frame;
}

std::string place_of(const llvm::Instruction& instruction) {
  const llvm::DILocation* frame = users_frame(instruction);
  if (frame == nullptr || !is_users(*frame)) return "";
  return (", at " + frame->getFilename() + ":" + llvm::Twine(frame->getLine())).str();
}

void make_opaque(llvm::Function& declaration) {
  declaration.setOnlyAccessesInaccessibleMemory();
  for (const auto kind : {Attribute::Convergent, Attribute::NoMerge, Attribute::NoUnwind, Attribute::NoCallback}) {
    declaration.addFnAttr(kind);
  }
}

bool is_kernel(const llvm::Function& function) { return function.getCallingConv() == llvm::CallingConv::PTX_Kernel; }

llvm::SetVector<const llvm::Constant*> reached_from(const llvm::Function& kernel) {
  llvm::SetVector<const llvm::Constant*> reached;
  const auto reach_operands = [&](const llvm::User& user) {
    for (const llvm::Value* operand : user.operand_values()) {
      if (const auto* constant = llvm::dyn_cast_or_null<llvm::Constant>(operand)) reached.insert(constant);
    }
  };
  reached.insert(&kernel);
  for (size_t next = 0; next < reached.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
    const llvm::Constant* constant = reached[next];
    reach_operands(*constant);
    if (const auto* function = llvm::dyn_cast<llvm::Function>(constant)) {
      llvm::for_each(llvm::instructions(function), reach_operands);
    }
  }
  return reached;
}

std::vector<const llvm::Function*> functions_reached_from(const llvm::Function& start) {
  std::vector<const llvm::Function*> functions;
  for (const llvm::Constant* constant : reached_from(start)) {
    const auto* function = llvm::dyn_cast<llvm::Function>(constant);
    if (function != nullptr && !function->isDeclaration()) functions.push_back(function);
  }
  return functions;
}

std::string shown_name(llvm::StringRef symbol) {
  return llvm::Regex("::h[0-9a-f]{16}$").sub("", llvm::demangle(symbol));
}

llvm::Function& make_kernel(llvm::Module& module, const cw_llvm_kernel& kernel) {
  llvm::Function* function = module.getFunction(kernel.name);
  if (function == nullptr || function->isDeclaration()) fail(llvm::Twine("no function is named ") + kernel.name);
  function->addFnAttr(kKept);
  if (function->getName().starts_with("crosswarp_export_")) return *function;
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  if (kernel.max_threads != 0) function->addFnAttr("nvvm.maxntid", std::to_string(kernel.max_threads));
  if (kernel.min_blocks != 0) function->addFnAttr("nvvm.minctasm", std::to_string(kernel.min_blocks));
  if (*kernel.cluster != '\0') function->addFnAttr("nvvm.cluster_dim", kernel.cluster);
  // A grid constant is not copied when its address is taken. TMA could not read a copy.
  for (const size_t index : std::span(kernel.tensor_maps, kernel.tensor_map_count)) {
    llvm::AttrBuilder attributes(module.getContext());
    attributes.addByValAttr(llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), kTensorMapBytes));
    attributes.addAlignmentAttr(kTensorMapAlignment).addAttribute("nvvm.grid_constant");
    function->addParamAttrs(index, attributes);
  }
  // A written pointer gets no noalias: other threads reach its memory, and LLVM would move
  // its accesses across barriers.
  for (const size_t index : std::span(kernel.frozen, kernel.frozen_count)) {
    function->addParamAttr(index, Attribute::NoAlias);
  }
  return *function;
}

std::optional<size_t> written_though_frozen(const llvm::Function& kernel) {
  for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
    const llvm::Value* address = address_written_by(instruction);
    if (address == nullptr) continue;
    const auto* parameter = llvm::dyn_cast<llvm::Argument>(llvm::getUnderlyingObjectAggressive(address));
    if (parameter != nullptr && parameter->hasNoAliasAttr()) return parameter->getArgNo();
  }
  return std::nullopt;
}

void mark_read_only(llvm::Function& kernel) {
  for (llvm::Argument& parameter : kernel.args()) {
    if (parameter.hasNoAliasAttr() && !parameter.onlyReadsMemory()) parameter.addAttr(Attribute::ReadOnly);
  }
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load == nullptr || load->isSimple()) continue;
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(load->getPointerOperand(), objects, nullptr, 0);
    if (!llvm::all_of(objects, is_never_written)) continue;
    load->setAtomic(llvm::AtomicOrdering::NotAtomic);
    load->setVolatile(false);
  }
}

void internalize(llvm::Module& module) {
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(module.globals())) {
    if (variable.hasAppendingLinkage()) variable.eraseFromParent();  // llvm.used and its like.
  }
  for (llvm::GlobalValue& value : module.global_values()) {
    if (!value.isDeclaration() && !is_kept(value)) value.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  // The host sets this variable, so LLVM must not fold its initial value. This linkage still lets it go
  // if it is unused.
  if (llvm::GlobalVariable* panic = module.getNamedGlobal(kPanicVariable)) {
    panic->setLinkage(llvm::GlobalValue::LinkOnceAnyLinkage);
  }
}

std::vector<std::string> undefined_in(const llvm::Function& kernel) {
  std::vector<std::string> names;
  for (const llvm::Constant* constant : reached_from(kernel)) {
    const auto* global = llvm::dyn_cast<llvm::GlobalValue>(constant);
    if (global != nullptr && global->isDeclaration() && !global->getName().starts_with("llvm.")) {
      names.push_back(global->getName().str());
    }
  }
  return names;
}

void resolve_declarations(llvm::Module& module) {
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (!function.isDeclaration()) continue;
    llvm::StringRef name = function.getName();
    if (name.starts_with(kMarkerPrefix)) define_as_empty(function);
    if (name.consume_front("crosswarp.intrinsic.")) resolve_intrinsic(function, "llvm." + name.str());
  }
}

void make_remainders_exact(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      llvm::Type* type = instruction.getType();
      if (instruction.getOpcode() != llvm::Instruction::FRem || !(type->isFloatTy() || type->isDoubleTy())) continue;
      const auto fmod = module.getOrInsertFunction(type->isFloatTy() ? "__nv_fmodf" : "__nv_fmod", type, type, type);
      replace(instruction, llvm::CallInst::Create(fmod, {instruction.getOperand(0), instruction.getOperand(1)}, "",
                                                  instruction.getIterator()));
    }
  }
}

void choose_precise_libdevice(llvm::Module& module) {
  llvm::Function* reflect = module.getFunction("__nvvm_reflect");
  if (reflect == nullptr) return;
  for (llvm::User* user : llvm::make_early_inc_range(reflect->users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    llvm::StringRef question;
    if (llvm::getConstantStringInfo(call->getArgOperand(0), question) && question.starts_with("__CUDA_PREC_")) {
      replace(*call, llvm::ConstantInt::get(call->getType(), 1));
    }
  }
}

void set_device_attributes(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    // The target is chosen here, and functions that disagree on it are not inlined.
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
    // Any function may hold a barrier, so no call may be duplicated into branches until LLVM has proved otherwise.
    function.setConvergent();
    // Once a panic is inlined down to its report, a fixed message needs no stack.
    if (function.doesNotReturn() && !function.getName().starts_with(kPanicReport)) {
      function.removeFnAttr(Attribute::NoInline);
      function.addFnAttr(Attribute::AlwaysInline);
    }
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call == nullptr) continue;
      if (call->getCalledFunction() == nullptr) call->setConvergent();
      if (call->doesNotReturn()) call->removeFnAttr(Attribute::NoInline);
    }
  }
}

void remove_unwinding(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.doesNotThrow() && !function.hasPersonalityFn()) continue;
    function.setDoesNotThrow();
    for (llvm::BasicBlock& block : function) {
      if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(block.getTerminator())) llvm::changeToCall(invoke);
    }
    if (!function.hasPersonalityFn()) continue;
    llvm::EliminateUnreachableBlocks(function);
    function.setPersonalityFn(nullptr);
  }
}

void divert_bounds_checks(llvm::Module& module) {
  // Part of a mangled name in `core`, and what stands in for it. Where `core` has changed, it formats
  // as any panic does.
  constexpr std::array<std::pair<llvm::StringRef, llvm::StringRef>, 3> kDiversions{{
      {"4core9panicking18panic_bounds_check", "crosswarp_panic_bounds"},
      {"4core5slice5index16slice_index_fail", "crosswarp_panic_range"},
      {"4core6option13expect_failed", "crosswarp_panic_text"},
  }};
  for (const auto& [theirs, name] : kDiversions) {
    llvm::Function* ours = module.getFunction(name);
    if (ours == nullptr) continue;
    for (llvm::Function& function : module) {
      if (function.getName().contains(theirs) && function.getFunctionType() == ours->getFunctionType()) {
        function.replaceAllUsesWith(ours);
      }
    }
  }
}

void bound_formatting(llvm::Function& kernel) {
  if (!is_kernel(kernel)) return;
  if (kernel.hasFnAttribute("nvvm.maxntid") || kernel.hasFnAttribute("nvvm.reqntid")) return;
  if (reached_from(kernel).contains(formatting_report(*kernel.getParent()))) kernel.addFnAttr("nvvm.maxntid", "1024");
}

void ask_for_formatting_stack(llvm::Module& module) {
  constexpr uint64_t kForCalls = 2048;  // Each level of nesting saves about 200 bytes of registers.
  llvm::Function* report = formatting_report(module);
  if (report == nullptr) return;
  uint64_t in_kernel = 0;
  uint64_t in_function = 0;
  for (const llvm::Function& function : module) {
    uint64_t& most = is_kept(function) ? in_kernel : in_function;
    most = std::max(most, local_bytes(function));
  }
  // Half as much again is for spills.
  auto* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()),
                                    kForCalls + in_kernel + in_function + (in_function / 2));
  auto* variable = new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::WeakAnyLinkage,
                                            llvm::Constant::getNullValue(type), kPanicStackVariable);
  // A volatile load, so that the variable survives wherever the report does.
  llvm::IRBuilder<>(&*report->getEntryBlock().getFirstNonPHIOrDbgOrAlloca())
      .CreateLoad(type->getElementType(), variable, true);
}

void drop_unread_variables(llvm::Function& function) {
  llvm::SmallPtrSet<const llvm::Value*, 16> read;
  std::vector<llvm::MemTransferInst*> copies;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction); copy != nullptr && !copy->isVolatile()) {
      copies.push_back(copy);
    } else if (!llvm::isa<llvm::GetElementPtrInst>(instruction) && !instruction.isLifetimeStartOrEnd()) {
      for (const llvm::Value* operand : instruction.operand_values())
        read.insert(llvm::getUnderlyingObject(operand, 0));
    }
  }
  const auto matters = [&](const llvm::MemTransferInst* copy) {
    const llvm::Value* written = llvm::getUnderlyingObject(copy->getRawDest(), 0);
    return !llvm::isa<llvm::AllocaInst>(written) || read.contains(written);
  };
  const auto spreads = [&](const llvm::MemTransferInst* copy) {
    return matters(copy) && read.insert(llvm::getUnderlyingObject(copy->getRawSource(), 0)).second;
  };
  while (llvm::count_if(copies, spreads) > 0) {
  }
  for (llvm::MemTransferInst* copy : copies) {
    if (!matters(copy)) copy->eraseFromParent();
  }
}

void drop_assumptions(llvm::Module& module) {
  llvm::Function* assume = llvm::Intrinsic::getDeclarationIfExists(&module, llvm::Intrinsic::assume);
  while (assume != nullptr && !assume->use_empty()) llvm::cast<llvm::CallInst>(assume->user_back())->eraseFromParent();
}

}  // namespace crosswarp::ir
