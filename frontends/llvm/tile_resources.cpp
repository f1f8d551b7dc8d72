#include "frontends/llvm/tile_resources.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "abi/base/limits.h"
#include "frontends/llvm/lower.h"
#include "frontends/llvm/session.h"
#include "frontends/llvm/shared_memory.h"
#include "frontends/llvm/tile_use.h"

namespace crosswarp::ir {
namespace {

using llvm::CallInst;

constexpr llvm::StringLiteral kLease = "crosswarp.tile.lease";
constexpr llvm::StringLiteral kRelease = "crosswarp.tile.release";
constexpr llvm::StringLiteral kStages = "crosswarp.tile.stages";
constexpr llvm::StringLiteral kFlag = "crosswarp.tile.flag";
constexpr llvm::StringLiteral kMap = "crosswarp.tile.map";
constexpr llvm::StringLiteral kIsMade = "crosswarp.tile.is_made";
constexpr llvm::StringLiteral kOrder = "crosswarp.tile.order";

constexpr uint64_t kKiB = 1024;  // Also a lease's alignment, and what the driver keeps for each block.
constexpr unsigned kMaxStages = 4;

std::vector<CallInst*> requests_of(llvm::Function& kernel, llvm::StringRef name) {
  std::vector<CallInst*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (callee_of(instruction) == name) calls.push_back(llvm::cast<CallInst>(&instruction));
  }
  return calls;
}

uint64_t number_at(const CallInst& call, unsigned operand) {
  return llvm::cast<llvm::ConstantInt>(call.getArgOperand(operand))->getZExtValue();
}

void answer(CallInst* call, llvm::Value* value) {
  call->replaceAllUsesWith(value);
  call->eraseFromParent();
}

void answer_all(llvm::Function& kernel, llvm::StringRef name, uint64_t number) {
  for (CallInst* call : requests_of(kernel, name)) answer(call, llvm::ConstantInt::get(call->getType(), number));
}

// Which of a kernel's leases may be held at once, and where each can therefore go.
class Leases {
 public:
  explicit Leases(llvm::Function& kernel)
      : kernel_(kernel), calls_(requests_of(kernel, kLease)), beside_(calls_.size(), llvm::BitVector(calls_.size())) {
    for (size_t lease = 0; lease < calls_.size(); ++lease) follow(lease);
  }

  const std::vector<CallInst*>& calls() const { return calls_; }

  // Each one's offset, and after those the bytes that all take.
  std::vector<uint64_t> offsets(unsigned stages) const {
    const auto size_of = [&](size_t i) {
      return llvm::alignTo(number_at(*calls_[i], 0) + (stages * number_at(*calls_[i], 1)), kKiB);
    };
    std::vector<uint64_t> offsets(calls_.size() + 1);
    for (size_t i = 0; i < calls_.size(); ++i) {
      for (size_t other = 0; other < i; ++other) {
        if (beside_[i][other]) offsets[i] = std::max(offsets[i], offsets[other] + size_of(other));
      }
      offsets.back() = std::max(offsets.back(), offsets[i] + size_of(i));
    }
    return offsets;
  }

 private:
  // Walks from a lease to its releases.
  void follow(size_t lease) {
    llvm::SetVector<llvm::Instruction*> starts;
    starts.insert(calls_[lease]->getNextNode());
    for (size_t next = 0; next < starts.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
      llvm::Instruction* at = starts[next];
      for (; at != nullptr && (callee_of(*at) != kRelease || at->getOperand(0) != calls_[lease]);
           at = at->getNextNode()) {
        if (at == calls_[lease] || llvm::isa<llvm::ReturnInst>(at)) {
          fail(
              "kernel " + kernel_.getName() + place_of(*calls_[lease]) +
              ": the build cannot see that this Strip is dropped before the kernel returns or makes it again. Make it "
              "in "
              "one place, keep it in a variable of its own, and do not choose among strips or their tiles at run time");
        }
        if (callee_of(*at) != kLease) continue;
        const size_t other = llvm::find(calls_, at) - calls_.begin();
        beside_[lease].set(other);
        beside_[other].set(lease);
      }
      if (at != nullptr) continue;
      for (llvm::BasicBlock* block : llvm::successors(starts[next]->getParent())) starts.insert(&block->front());
    }
  }

  const llvm::Function& kernel_;
  std::vector<CallInst*> calls_;
  std::vector<llvm::BitVector> beside_;
};

uint64_t static_shared_bytes(const llvm::Function& kernel) {
  uint64_t bytes = 0;
  for (const llvm::Constant* constant : reached_from(kernel)) {
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(constant);
    if (variable == nullptr || variable->getAddressSpace() != kSharedSpace) continue;
    if (variable->isDeclaration())
      fail("kernel " + kernel.getName() + " uses a DynamicSharedArray, but its tiles take the dynamic shared memory");
    bytes += llvm::alignTo(kernel.getDataLayout().getTypeAllocSize(variable->getValueType()),
                           variable->getAlign().valueOrOne());
  }
  return llvm::alignTo(bytes, kKiB);
}

// The shared memory that a block may have on a GPU of this capability.
uint64_t shared_limit(int capability) {
  if (capability < 80) return (capability == 75 ? 64 : 96) * kKiB;
  if (capability == 80 || capability == 87) return 163 * kKiB;
  return (capability >= 90 && capability < 120 ? 227 : 99) * kKiB;
}

TileNeeds place_leases(llvm::Function& kernel, int capability) {
  const Leases leases(kernel);
  if (leases.calls().empty()) return {};
  const uint64_t taken = static_shared_bytes(kernel);
  // The code for sm_80 also serves sm_86 and sm_89.
  const uint64_t blocks = kernel.getFnAttributeAsParsedInteger("nvvm.minctasm", 1);
  const uint64_t room = ((shared_limit(capability == 80 ? 86 : capability) + kKiB) / blocks) - kKiB;
  unsigned stages = capability >= 80 ? kMaxStages : 1;
  while (stages > 1 && taken + leases.offsets(stages).back() > room) --stages;
  answer_all(kernel, kStages, stages);

  for (CallInst* call : requests_of(kernel, kRelease)) call->eraseFromParent();
  const std::vector<uint64_t> offsets = leases.offsets(stages);
  llvm::Constant* start = dynamic_shared_memory(*kernel.getParent(), kKiB);
  const auto has_stages = [](const CallInst* call) { return number_at(*call, 1) != 0; };
  const TileNeeds needs{.shared_bytes = static_cast<int64_t>(offsets.back()),
                        .shared_limit = static_cast<int64_t>(shared_limit(capability) - taken),
                        .is_reordered = llvm::any_of(leases.calls(), has_stages)};
  for (const auto [call, offset] : llvm::zip(leases.calls(), offsets))
    answer(call, llvm::IRBuilder<>(call).CreateConstGEP1_64(llvm::Type::getInt8Ty(kernel.getContext()), start, offset));
  return needs;
}

// A copy with `count` tensor maps after its parameters, and then a word with a bit for each that the launch has made.
llvm::Function* with_maps(llvm::Function& kernel, size_t count) {
  llvm::LLVMContext& context = kernel.getContext();
  std::vector<llvm::Type*> types = kernel.getFunctionType()->params();
  types.insert(types.end(), count, llvm::PointerType::get(context, 0));
  types.push_back(llvm::Type::getInt32Ty(context));
  auto* type = llvm::FunctionType::get(kernel.getReturnType(), types, false);
  llvm::Function* wider = llvm::Function::Create(type, kernel.getLinkage(), "", kernel.getParent());
  wider->copyAttributesFrom(&kernel);
  wider->copyMetadata(&kernel, 0);
  wider->takeName(&kernel);
  wider->splice(wider->begin(), &kernel);
  for (auto [old, fresh] : llvm::zip(kernel.args(), wider->args())) old.replaceAllUsesWith(&fresh);
  for (size_t i = 0; i < count; ++i) {
    wider->addParamAttrs(kernel.arg_size() + i,
                         llvm::AttrBuilder(context)
                             .addByValAttr(llvm::ArrayType::get(llvm::Type::getInt8Ty(context), 128))
                             .addAlignmentAttr(64)
                             .addAttribute("nvvm.grid_constant"));
  }
  kernel.eraseFromParent();
  return wider;
}

void add_maps(llvm::Function*& kernel, TileNeeds& needs) {
  llvm::MapVector<CallInst*, size_t> numbers;
  for (CallInst* call : llvm::concat<CallInst*>(requests_of(*kernel, kMap), requests_of(*kernel, kIsMade))) {
    const auto* tensor = llvm::dyn_cast<llvm::Argument>(call->getArgOperand(0));
    if (tensor == nullptr) {
      answer(call, llvm::Constant::getNullValue(call->getType()));
      continue;
    }
    const TileNeeds::Map map{tensor->getArgNo(), static_cast<int64_t>(number_at(*call, 1)),
                             static_cast<int64_t>(number_at(*call, 2))};
    if (!llvm::is_contained(needs.maps, map)) needs.maps.push_back(map);
    numbers[call] = llvm::find(needs.maps, map) - needs.maps.begin();
  }
  if (numbers.empty()) return;
  if (needs.maps.size() > kMaxSetups) {
    fail("kernel " + kernel->getName() + " has strips of " + llvm::Twine(needs.maps.size()) +
         " tensors or shapes, but the limit is " + llvm::Twine(kMaxSetups));
  }
  const size_t first = kernel->arg_size();
  kernel = with_maps(*kernel, needs.maps.size());
  for (const auto& [call, number] : numbers) {
    llvm::IRBuilder<> builder(call);
    llvm::Value* made = kernel->getArg(kernel->arg_size() - 1);
    answer(call, callee_of(*call) == kMap ? kernel->getArg(first + number)
                                          : builder.CreateIsNotNull(builder.CreateAnd(made, uint64_t{1} << number)));
  }
}

// Has LLVM inline whatever these functions call with an address, which may be a strip's. Panics are left alone.
void inline_borrowers(llvm::ArrayRef<llvm::Function*> callers) {
  llvm::SetVector<llvm::Function*> reached(callers.begin(), callers.end());
  for (size_t next = 0; next < reached.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
    for (llvm::Instruction& instruction : llvm::instructions(reached[next])) {
      const auto* call = llvm::dyn_cast<CallInst>(&instruction);
      llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      if (callee == nullptr || callee->isDeclaration() || callee->doesNotReturn() ||
          callee->hasFnAttribute(llvm::Attribute::NoInline) ||
          llvm::none_of(callee->args(), [](const llvm::Argument& it) { return it.getType()->isPointerTy(); }))
        continue;
      callee->addFnAttr(llvm::Attribute::AlwaysInline);
      reached.insert(callee);
    }
  }
}

// In an `Option`, a flag's address may also be undefined. LLVM keeps the flag in memory for as long as it must choose.
void add_flags(llvm::Function& function) {
  const std::vector<CallInst*> calls = requests_of(function, kFlag);
  if (calls.empty()) return;
  llvm::IRBuilder<> builder(&function.getEntryBlock().front());
  for (CallInst* call : calls) call->replaceAllUsesWith(builder.CreateAlloca(builder.getInt8Ty()));
  for (CallInst* call : calls) call->eraseFromParent();
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!llvm::isa<llvm::PHINode, llvm::SelectInst>(instruction) || !instruction.getType()->isPointerTy()) continue;
    llvm::SetVector<llvm::Value*> reached;
    reached.insert(&instruction);
    for (size_t next = 0; next < reached.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
      if (auto* phi = llvm::dyn_cast<llvm::PHINode>(reached[next])) reached.insert_range(phi->operand_values());
      if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(reached[next]))
        reached.insert_range(llvm::drop_begin(choice->operand_values()));
    }
    reached.remove_if(llvm::IsaPred<llvm::PHINode, llvm::SelectInst, llvm::UndefValue>);
    auto* variable = reached.size() == 1 ? llvm::dyn_cast<llvm::AllocaInst>(reached.front()) : nullptr;
    if (variable != nullptr && variable->isStaticAlloca()) instruction.replaceAllUsesWith(variable);
  }
}

}  // namespace

void inline_tile_code(llvm::Module& module, const Machine& machine) {
  bool has_tiles = false;
  for (llvm::Function& function : module) {
    // In either of Rust's manglings.
    const llvm::StringRef name = function.getName();
    if (function.isDeclaration() || !(name.contains("9crosswarp4tile") || name.contains("crosswarp..tile"))) continue;
    function.addFnAttr(llvm::Attribute::AlwaysInline);
    function.removeFnAttr(llvm::Attribute::NoInline);
    has_tiles = true;
  }
  llvm::SetVector<llvm::Function*> reached;
  for (const llvm::StringRef name : {kLease, kRelease, kStages, kFlag, kMap, kIsMade, kOrder}) {
    llvm::Function* request = module.getFunction(name);
    if (request == nullptr) continue;
    reached.insert(request);
    if (name == kLease || name == kRelease || name == kFlag) {
      make_opaque(*request);
    } else {
      request->setDoesNotAccessMemory();
      request->setWillReturn();
      request->addFnAttr(llvm::Attribute::NoMerge);
    }
  }
  for (size_t next = 0; next < reached.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
    for (llvm::User* user : reached[next]->users()) {
      auto* call = llvm::dyn_cast<CallInst>(user);
      if (call == nullptr) continue;
      call->removeFnAttr(llvm::Attribute::NoInline);
      if (is_kernel(*call->getFunction()) || !reached.insert(call->getFunction())) continue;
      call->getFunction()->removeFnAttr(llvm::Attribute::NoInline);
      call->getFunction()->addFnAttr(llvm::Attribute::AlwaysInline);
    }
  }
  if (!has_tiles) return;
  if (module.getFunction(kFlag) != nullptr) inline_borrowers(reached.getArrayRef());
  // From the leaves up, so that what is copied for each slot is already small.
  machine.run(module, "function(sroa,simplifycfg),cgscc(inline,function(sroa,early-cse,simplifycfg))");
}

std::vector<std::string> grant_tile_requests(llvm::Function*& kernel, int capability) {
  TileNeeds needs = place_leases(*kernel, capability);
  uint64_t axes = 0;
  for (const CallInst* call : requests_of(*kernel, kOrder)) axes = std::max(axes, number_at(*call, 0));
  answer_all(*kernel, kOrder, needs.is_reordered ? axes : 0);
  add_flags(*kernel);
  add_maps(kernel, needs);
  if (needs.shared_bytes == 0) return {};
  return {needs.marker()};
}

}  // namespace crosswarp::ir
