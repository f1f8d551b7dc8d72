#include "runtime/cpu/translate/function.h"

#include <ranges>

#include "abi/base/align.h"
#include "abi/base/panic.h"
#include "abi/ptx/lexer.h"
#include "runtime/cpu/check/probes.h"
#include "runtime/cpu/instructions/families.h"

namespace crosswarp::cpu {
namespace {

// A GPU's limit on one thread's local memory.
constexpr uint64_t kMaxLocalBytes = 512 << 10;

const InstructionTable& instructions() {
  static const InstructionTable table = [] {
    using namespace arithmetic;
    InstructionTable all;
    for (const auto add : {add_integers, add_bits, add_floats, add_comparisons, add_conversions, add_video,
                           add_barriers, add_warp_operations, add_mbarriers, add_copies, add_tensor_maps, add_matrices,
                           add_warpgroups, add_tensor_memory, add_memory, add_atomics, add_control}) {
      add(all);
    }
    return all;
  }();
  return table;
}

// The instructions that lie between a backward branch and its label. Every cycle of branches lies within such spans.
std::set<const ptx::Instruction*> instructions_in_loops(const ptx::Body& body) {
  std::map<std::string_view, size_t> labels;
  for (size_t i = 0; i < body.size(); ++i) {
    if (const auto* label = body[i].as<ptx::Label>()) labels.emplace(label->name, i);
  }
  std::set<const ptx::Instruction*> in_loops;
  size_t loop_start = body.size();
  for (size_t i = body.size(); i-- > 0;) {
    const auto* instruction = body[i].as<ptx::Instruction>();
    if (instruction == nullptr) continue;
    const bool is_branch = instruction->opcode == "bra" && !instruction->operands.empty();
    const auto target = is_branch ? labels.find(instruction->operands[0].name) : labels.end();
    if (target != labels.end()) loop_start = std::min(loop_start, target->second);
    if (instruction->opcode == "brx") loop_start = 0;
    if (loop_start <= i) in_loops.insert(instruction);
  }
  return in_loops;
}

llvm::LoadInst* load_constant(llvm::IRBuilder<>& ir, Value* record, size_t offset, llvm::Type* type) {
  llvm::LoadInst* load = ir.CreateLoad(type, offset_pointer(ir, record, offset));
  load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(ir.getContext(), {}));
  return load;
}

}  // namespace

llvm::BasicBlock* add_block(llvm::IRBuilder<>& ir) {
  return llvm::BasicBlock::Create(ir.getContext(), "", ir.GetInsertBlock()->getParent());
}

Value* offset_pointer(llvm::IRBuilder<>& ir, Value* pointer, uint64_t offset) {
  return ir.CreatePtrAdd(pointer, ir.getInt64(offset));
}

Value* load_block_field(llvm::IRBuilder<>& ir, Value* thread, size_t offset, llvm::Type* type) {
  return load_constant(ir, load_constant(ir, thread, offsetof(Thread, block), ir.getPtrTy()), offset, type);
}

FunctionTranslator::FunctionTranslator(KernelTranslator& kernel, const ptx::Function& function, llvm::Function* code)
    : kernel(kernel),
      ir(llvm::BasicBlock::Create(code->getContext(), "", code)),
      function_(function),
      code_(code),
      prologue_(ir.GetInsertBlock()),
      return_(add_block(ir)) {}

uint64_t FunctionTranslator::translate(const ptx::Body& body) {
  body_ = &body;
  std::optional<check::Probes> checked;
  if (kernel.checked) probes = &checked.emplace(*this, body);
  llvm::BasicBlock* start = add_block(ir);
  ir.SetInsertPoint(start);
  in_loops_ = instructions_in_loops(body);
  scopes_.emplace_back();
  bind_parameters();
  copy_registers(function_.parameters, 1 + function_.results.size(), true);
  translate_statements(body);
  ir.CreateBr(return_);
  ir.SetInsertPoint(return_);
  copy_registers(function_.results, 1, false);
  if (checked) std::exchange(probes, nullptr)->leave();
  ir.CreateRetVoid();
  prologue_.CreateBr(start);
  return frame_bytes_;
}

void FunctionTranslator::bind_parameters() {
  size_t argument = 1;
  for (const auto* list : {&function_.results, &function_.parameters}) {
    for (const ptx::Variable& variable : *list) {
      declare(variable);
      if (!is_entry()) {
        pointers_[&variable] = code_->getArg(argument++);
        continue;
      }
      if (variable.space != Space::kParam) ptx::fail_at(variable.line, "an entry's parameters must be .param");
      const uint64_t offset = align_up(parameter_bytes_, variable.alignment);
      pointers_[&variable] = offset_pointer(prologue_, code_->getArg(1), offset);
      parameter_bytes_ = offset + variable.bytes();
    }
  }
}

void FunctionTranslator::copy_registers(const std::vector<ptx::Variable>& variables, size_t first_argument,
                                        bool inward) {
  for (const ptx::Variable& variable : variables) {
    const size_t argument = first_argument++;
    if (variable.space != Space::kRegister) continue;
    const std::optional<Register> own = find_register(variable.name);
    if (!own) ptx::fail_at(variable.line, "{} cannot be a parameter", variable.name);
    Value* callers = code_->getArg(argument);
    // As a value and not as bytes, so that an address keeps its origin.
    llvm::Type* type = llvm::FixedVectorType::get(ir.getIntNTy(8 * variable.type.bytes()), variable.vector);
    if (variable.vector == 1) type = type->getScalarType();
    ir.CreateAlignedStore(ir.CreateAlignedLoad(type, inward ? callers : own->slots, llvm::Align(1)),
                          inward ? own->slots : callers, llvm::Align(1));
  }
}

void FunctionTranslator::declare(const ptx::Variable& variable) {
  if (variable.is_extern && variable.space != Space::kShared) return;  // It names one of the module's.
  if (variable.space == Space::kRegister ? variable.elements != 1 : variable.family != 0) {
    ptx::fail_at(variable.line, "{} must be a register with no size, or else have no count", variable.name);
  }
  (variable.family > 0 ? scopes_.back().families : scopes_.back().variables)[variable.name] = &variable;
}

const ptx::Variable* FunctionTranslator::find_declared(std::string_view name) const {
  for (const Names& names : std::views::reverse(scopes_)) {
    if (const auto found = names.variables.find(name); found != names.variables.end()) return found->second;
    // %r12 is of %r<13>, or of %r1<3>.
    for (size_t split = name.find_last_not_of("0123456789") + 1; split < name.size(); ++split) {
      const auto family = names.families.find(name.substr(0, split));
      // With a leading zero it would be a second name for one register, which is not followed.
      if (family == names.families.end() || (name[split] == '0' && split + 1 < name.size())) continue;
      if (ptx::parse_integer(name.substr(split)).value_or(UINT64_MAX) < family->second->family) return family->second;
    }
  }
  return kernel.program.find_variable(name);
}

std::optional<FunctionTranslator::Register> FunctionTranslator::find_register(std::string_view name) {
  const ptx::Variable* declared = find_declared(name);
  if (declared == nullptr || declared->space != Space::kRegister) return std::nullopt;
  Value*& slots = registers_[{declared, name}];
  if (slots == nullptr) {
    llvm::Type* type = ir.getIntNTy(declared->type.width());
    if (declared->vector > 1) type = llvm::ArrayType::get(type, declared->vector);
    // Compilers do read registers that they never wrote. Unless those hold zero, LLVM treats that as undefined.
    slots = zeroed_slot(type);
  }
  return Register{declared, slots};
}

Value* FunctionTranslator::zeroed_slot(llvm::Type* type) {
  Value* slot = prologue_.CreateAlloca(type);
  prologue_.CreateStore(llvm::Constant::getNullValue(type), slot);
  frame_bytes_ += 16 * (type->isArrayTy() ? type->getArrayNumElements() : 1);
  return slot;
}

bool FunctionTranslator::is_parameter(const ptx::Variable& variable) const {
  return std::ranges::any_of(function_.parameters, [&](const ptx::Variable& it) { return &it == &variable; });
}

const ptx::Variable* FunctionTranslator::find_variable(std::string_view name) const {
  const ptx::Variable* declared = find_declared(name);
  return declared != nullptr && declared->space != Space::kRegister ? declared : nullptr;
}

FunctionTranslator::Label FunctionTranslator::find_label(std::string_view name) const {
  for (const Names& names : std::views::reverse(scopes_)) {
    if (const auto found = names.labels.find(name); found != names.labels.end()) return found->second;
  }
  return {};
}

Value* FunctionTranslator::pointer_to(const ptx::Variable& variable) {
  Value*& pointer = pointers_[&variable];
  if (pointer != nullptr) return pointer;
  if (variable.space == Space::kShared) {
    const std::optional<uint32_t> fixed = kernel.shared_offset(variable);
    Value* offset = prologue_.getInt64(fixed.value_or(0));
    if (!fixed) offset = prologue_.CreateLoad(ir.getInt64Ty(), kernel.static_shared());
    return pointer = prologue_.CreatePtrAdd(block_field(offsetof(Block, shared), ir.getPtrTy()), offset);
  }
  if (variable.space == Space::kGlobal && variable.name == kPanicVariable && variable.bytes() == sizeof(uint64_t)) {
    return pointer = block_field(offsetof(Block, panic), ir.getPtrTy());
  }
  if (variable.space == Space::kGlobal || variable.space == Space::kConst) {
    return pointer = offset_pointer(prologue_, block_field(offsetof(Block, grid.variables), ir.getPtrTy()),
                                    kernel.program.offset_of(variable));
  }
  if (variable.bytes() > kMaxLocalBytes) {
    ptx::fail_at(variable.line, "{} is {} bytes, but a thread may have {}", variable.name, variable.bytes(),
                 kMaxLocalBytes);
  }
  return pointer = allocate(variable.bytes(), variable.alignment);
}

// Code that cannot reach another block's shared memory has constants for its addresses.
Value* FunctionTranslator::shared_base() {
  return block_field(kernel.has_clusters ? offsetof(Block, cluster_shared) : offsetof(Block, shared), ir.getPtrTy());
}

Value* FunctionTranslator::base_of(Space space) {
  const auto in_block = [&](size_t offset) {
    return ir.CreatePtrToInt(block_field(offset, ir.getPtrTy()), ir.getInt64Ty());
  };
  switch (space) {
    case Space::kShared: return ir.CreatePtrToInt(shared_base(), ir.getInt64Ty());
    case Space::kConst: return in_block(offsetof(Block, grid.variables));
    // A function's parameters lie in local memory.
    case Space::kParam:
      return is_entry() ? ir.CreatePtrToInt(code_->getArg(1), ir.getInt64Ty()) : base_of(Space::kLocal);
    case Space::kLocal: return thread_field(offsetof(Thread, stack_bottom), ir.getInt64Ty());
    default: return ir.getInt64(0);
  }
}

Value* FunctionTranslator::allocate(uint64_t bytes, uint64_t alignment) {
  llvm::AllocaInst* memory = prologue_.CreateAlloca(llvm::ArrayType::get(ir.getInt8Ty(), bytes));
  memory->setAlignment(llvm::Align(alignment));
  frame_bytes_ += bytes + alignment;
  return memory;
}

Value* FunctionTranslator::scratchpad(uint64_t bytes) {
  Value*& memory = scratchpads_[bytes];
  if (memory == nullptr) memory = allocate(bytes, 16);
  return memory;
}

Value* FunctionTranslator::thread_index(size_t axis) {
  return is_entry() ? code_->getArg(2 + axis)
                    : static_cast<Value*>(ir.CreateLoad(
                          ir.getInt32Ty(), offset_pointer(ir, thread(), offsetof(Thread, tid) + (4 * axis))));
}

Value* FunctionTranslator::thread_field(size_t offset, llvm::Type* type) {
  return load_constant(ir, thread(), offset, type);
}

Value* FunctionTranslator::block_field(size_t offset, llvm::Type* type) {
  Value*& value = block_fields_[offset];
  if (value == nullptr) value = load_block_field(prologue_, thread(), offset, type);
  return value;
}

Value* FunctionTranslator::carry() {
  if (carry_ == nullptr) carry_ = zeroed_slot(ir.getInt1Ty());
  return carry_;
}

bool FunctionTranslator::may_repeat(const ptx::Instruction& instruction) const {
  const bool is_panic_handler = function_.name.find(kPanicVariable) != std::string_view::npos;
  return !is_panic_handler && (!is_entry() || in_loops_.contains(&instruction));
}

// Bounds checks ask only whether a load is atomic, which no detour changes.
const check::Uses& FunctionTranslator::uses() {
  return uses_ ? *uses_ : uses_.emplace(*body_, kernel.checked ? check::find_detours(*body_) : check::Detours());
}

void FunctionTranslator::end_block() { ir.SetInsertPoint(add_block(ir)); }

// A label can be used before it is defined, so those of a scope get their blocks as it opens.
void FunctionTranslator::open_scope(std::span<const ptx::Statement> rest) {
  auto& labels = scopes_.emplace_back().labels;
  int depth = 0;
  for (const ptx::Statement& statement : rest) {
    if (const auto* brace = statement.as<ptx::Brace>()) depth += brace->opens ? 1 : -1;
    if (depth == 0) return;
    const auto* label = depth == 1 ? statement.as<ptx::Label>() : nullptr;
    if (label == nullptr) continue;
    const Label made{label->branch_targets.empty() ? add_block(ir) : nullptr, label->branch_targets};
    if (!labels.try_emplace(label->name, made).second) {
      ptx::fail_at(function_.body.front().line, "{} has two labels {}", function_.name, label->name);
    }
  }
}

void FunctionTranslator::translate_statements(const ptx::Body& body) {
  for (const ptx::Statement& statement : body) {
    if (const auto* instruction = statement.as<ptx::Instruction>()) {
      translate_instruction(*instruction);
    } else if (const auto* declaration = statement.as<ptx::Declaration>()) {
      for (const ptx::Variable& variable : declaration->variables) declare(variable);
    } else if (const auto* brace = statement.as<ptx::Brace>()) {
      if (brace->opens) open_scope({&statement, std::to_address(body.end())});
      if (!brace->opens) scopes_.pop_back();
    } else if (const auto* label = statement.as<ptx::Label>(); label != nullptr && label->branch_targets.empty()) {
      ir.CreateBr(find_label(label->name).block);
      ir.SetInsertPoint(find_label(label->name).block);
    }
  }
}

void FunctionTranslator::translate_instruction(const ptx::Instruction& instruction) {
  Op op(*this, instruction);
  const auto translator = instructions().find(instruction.opcode);
  if (translator == instructions().end()) op.refuse();
  llvm::BasicBlock* after = nullptr;
  if (instruction.guard) {
    llvm::BasicBlock* guarded = add_block(ir);
    after = add_block(ir);
    ir.CreateCondBr(op.read(*instruction.guard, ptx::kPred), guarded, after);
    ir.SetInsertPoint(guarded);
  }
  Value* exact = probes != nullptr ? probes->offsets.before(op) : nullptr;
  translator->second(op);
  op.check_all_taken();
  if (probes != nullptr) probes->offsets.after(op, exact);
  if (after == nullptr) return;
  ir.CreateBr(after);
  ir.SetInsertPoint(after);
}

}  // namespace crosswarp::cpu
