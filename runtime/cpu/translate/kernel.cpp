#include "runtime/cpu/translate/kernel.h"

#include "abi/base/align.h"
#include "abi/ptx/lexer.h"
#include "runtime/cpu/bounds/intrinsics.h"
#include "runtime/cpu/check/checker.h"
#include "runtime/cpu/translate/function.h"

namespace crosswarp::cpu {
namespace {

// ptxas holds all but the `a` targets to 48 KiB.
constexpr uint64_t kMaxStaticShared = 227 << 10;

// In checked code this much lies between shared variables, so that an overrun of one cannot land in the next.
constexpr uint32_t kSharedGap = 16 << 10;
// A matrix descriptor reaches only 256 KiB, so there the gaps must be few and short. They still keep every swizzle.
constexpr uint32_t kShortGap = 1 << 10;
constexpr size_t kMaxShortGaps = 28;

void set_late_constant(llvm::GlobalVariable* constant, uint64_t value) {
  constant->setInitializer(llvm::ConstantInt::get(constant->getValueType(), value));
}

// Defines a constant array in the module, and returns its length.
template <class T>
uint32_t define(llvm::Module& module, const char* name, std::vector<T> items) {
  const size_t count = items.size();
  items.emplace_back();  // A symbol needs a byte.
  const llvm::ArrayRef bytes(reinterpret_cast<const uint8_t*>(items.data()), items.size() * sizeof(T));
  llvm::Constant* data = llvm::ConstantDataArray::get(module.getContext(), bytes);
  llvm::GlobalVariable* table = module.getOrInsertGlobal(name, data->getType());
  table->setInitializer(data);
  table->setConstant(true);
  table->setAlignment(llvm::Align::Of<T>());
  return count;
}

// A loop from 0 up to `count`, which is at least 1.
void emit_loop(llvm::IRBuilder<>& ir, Value* count, llvm::function_ref<void(Value*)> body) {
  llvm::BasicBlock* before = ir.GetInsertBlock();
  llvm::BasicBlock* head = add_block(ir);
  ir.CreateBr(head);
  ir.SetInsertPoint(head);
  llvm::PHINode* index = ir.CreatePHI(ir.getInt32Ty(), 2);
  body(index);
  Value* next = ir.CreateAdd(index, ir.getInt32(1));
  index->addIncoming(ir.getInt32(0), before);
  index->addIncoming(next, ir.GetInsertBlock());
  llvm::BasicBlock* after = add_block(ir);
  ir.CreateCondBr(ir.CreateICmpULT(next, count), head, after);
  ir.SetInsertPoint(after);
}

}  // namespace

Code KernelTranslator::translate(const ptx::Function& entry, std::span<const bounds::AddressField> addresses) {
  static_shared_ = late_constant();
  llvm::Type* pointer = llvm::PointerType::getUnqual(module.getContext());
  llvm::Type* word = llvm::Type::getInt32Ty(module.getContext());
  // The thread, the parameters, and the thread's index.
  llvm::Function* body = declare(entry.name, {pointer, pointer, word, word, word});
  body->addFnAttr(llvm::Attribute::AlwaysInline);
  FunctionTranslator translator(*this, entry, body);
  code_.frame_bytes = translator.translate(bodies_.emplace_back(ptx::supported_body(entry)));

  while (!pending_.empty()) {
    const ptx::Function& function = *pending_.back();
    pending_.pop_back();
    const Callee& made = callees_.at(&function);
    const uint64_t frame =
        FunctionTranslator(*this, function, made.code).translate(bodies_.emplace_back(ptx::supported_body(function)));
    set_late_constant(made.frame_bytes, frame);
    code_.frame_bytes += frame;
  }

  code_.static_shared = align_up(code_.static_shared, dynamic_shared_alignment_);
  set_late_constant(static_shared_, code_.static_shared);
  code_.frame_bytes += translator.parameter_bytes();
  emit_run(body, translator.parameter_bytes(), addresses);
  code_.site_count = define(module, kSitesSymbol, sites);
  code_.shared_variable_count = define(module, kSharedSymbol, shared_variables_);
  return code_;
}

void KernelTranslator::emit_run(llvm::Function* entry, uint64_t parameter_bytes,
                                std::span<const bounds::AddressField> addresses) {
  llvm::Function* run = declare({}, {entry->getArg(0)->getType()});
  run->setName(kRunSymbol);
  run->setLinkage(llvm::GlobalValue::ExternalLinkage);
  llvm::IRBuilder<> ir(llvm::BasicBlock::Create(module.getContext(), "", run));
  Value* thread = run->getArg(0);

  // A copy that nothing else can write becomes registers.
  llvm::AllocaInst* parameters = ir.CreateAlloca(llvm::ArrayType::get(ir.getInt8Ty(), parameter_bytes));
  parameters->setAlignment(llvm::Align(64));
  ir.CreateMemCpy(parameters, {}, load_block_field(ir, thread, offsetof(Block, grid.parameters), ir.getPtrTy()), {},
                  parameter_bytes);
  for (const auto [offset, buffer, is_contiguous] : addresses) {
    Value* field = offset_pointer(ir, parameters, offset);
    Value* address = ir.CreateAlignedLoad(ir.getInt64Ty(), field, llvm::Align(1));
    Value* origin = ir.getInt64(bounds::buffer_origin(buffer));
    Value* begin = is_contiguous != 0 ? address : ir.getInt64(0);
    ir.CreateAlignedStore(bounds::kRoot.emit(ir, {address, origin, begin, ir.getInt64(0)}), field, llvm::Align(1));
  }

  const auto tid = [&](size_t axis) { return offset_pointer(ir, thread, offsetof(Thread, tid) + (4 * axis)); };
  std::array<Value*, 5> arguments{thread, parameters};
  if (code_.threads_wait) {
    for (size_t axis = 0; axis < 3; ++axis) arguments.at(2 + axis) = ir.CreateLoad(ir.getInt32Ty(), tid(axis));
    ir.CreateCall(entry, arguments);
  } else {
    const auto each = [&](size_t axis, llvm::function_ref<void()> inner) {
      emit_loop(ir, load_block_field(ir, thread, offsetof(Block, grid.threads) + (4 * axis), ir.getInt32Ty()),
                [&](Value* index) {
                  ir.CreateStore(arguments.at(2 + axis) = index, tid(axis));
                  inner();
                });
    };
    each(2, [&] { each(1, [&] { each(0, [&] { ir.CreateCall(entry, arguments); }); }); });
  }
  ir.CreateRetVoid();
}

const KernelTranslator::Callee& KernelTranslator::callee(const ptx::Function& function) {
  const auto [found, is_new] = callees_.try_emplace(&function);
  if (is_new) {
    const size_t count = 1 + function.results.size() + function.parameters.size();
    found->second = {
        declare(function.name, std::vector<llvm::Type*>(count, llvm::PointerType::getUnqual(module.getContext()))),
        late_constant()};
    pending_.push_back(&function);
  }
  return found->second;
}

std::optional<uint32_t> KernelTranslator::shared_offset(const ptx::Variable& variable) {
  if (variable.is_extern) {
    dynamic_shared_alignment_ = std::max({dynamic_shared_alignment_, variable.alignment, uint64_t{16}});
    return std::nullopt;
  }
  const auto [found, is_new] =
      shared_offsets_.try_emplace(&variable, align_up(code_.static_shared, variable.alignment));
  if (!is_new) return found->second;
  const uint64_t end = found->second + variable.bytes();
  check::SharedVariable& added = shared_variables_.emplace_back(found->second, variable.bytes());
  check::plain_name(variable.name).copy(added.name.data(), added.name.size() - 1);
  if (checked) {
    // The unchecked code has been held to the limit.
    const bool has_descriptors = program.mentions("wgmma") || program.mentions("tcgen05");
    const bool has_room = has_descriptors ? shared_variables_.size() <= kMaxShortGaps : end < kReservedShared / 2;
    code_.static_shared = end + (!has_room ? 0 : has_descriptors ? kShortGap : kSharedGap);
    return found->second;
  }
  if (end > kMaxStaticShared) {
    ptx::fail_at(variable.line, "{} brings static shared memory to {} bytes, but the limit is {}", variable.name, end,
                 kMaxStaticShared);
  }
  code_.static_shared = end;
  return found->second;
}

llvm::GlobalVariable* KernelTranslator::late_constant() {
  return new llvm::GlobalVariable(module, llvm::Type::getInt64Ty(module.getContext()), true,
                                  llvm::GlobalValue::PrivateLinkage, nullptr);
}

llvm::Function* KernelTranslator::declare(std::string_view name, llvm::ArrayRef<llvm::Type*> parameters) {
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(module.getContext()), parameters, false);
  // The prefix keeps a kernel's own `memcpy` from being taken for the C library's.
  llvm::Function* function =
      llvm::Function::Create(type, llvm::GlobalValue::InternalLinkage, "ptx." + llvm::StringRef(name), module);
  function->setDoesNotThrow();
  function->addFnAttr(llvm::Attribute::NullPointerIsValid);  // So that a null access faults, and is not optimised away.
  function->addDereferenceableParamAttr(0, sizeof(Thread));
  function->addParamAttr(0, llvm::Attribute::getWithAlignment(module.getContext(), llvm::Align::Of<Thread>()));
  return function;
}

}  // namespace crosswarp::cpu
