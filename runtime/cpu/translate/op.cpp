#include "runtime/cpu/translate/op.h"

#include <algorithm>

#include "abi/ptx/operands.h"
#include "runtime/cpu/bounds/guards.h"
#include "runtime/cpu/check/probes.h"
#include "runtime/cpu/translate/function.h"
#include "runtime/cpu/translate/library.h"
#include "runtime/cpu/translate/special_registers.h"

namespace crosswarp::cpu {
namespace {

using Kind = Operand::Kind;

constexpr std::string_view kElements = "xyzw";

// With the pairs that only arithmetic has, which no variable can be declared as.
std::optional<Type> type_named(std::string_view name) {
  if (name != "f32x2" && name != "s16x2" && name != "u16x2") return ptx::parse_type(name);
  Type pair = ptx::parse_type(name.substr(0, 3)).value();
  pair.lanes = 2;
  return pair;
}

// One element of a register: where it is, and its width.
struct Slot {
  Value* pointer;
  llvm::IntegerType* type;
};

std::optional<Slot> find_slot(Op& op, const Operand& name) {
  const auto found = op.function.find_register(name.name);
  if (!found) return std::nullopt;
  const ptx::Variable& declared = *found->declared;
  size_t element = name.selector.empty() && declared.vector == 1 ? 0 : std::string_view::npos;
  if (name.selector.size() == 1)
    element = std::min(kElements.find(name.selector), std::string_view("rgba").find(name.selector));
  if (element >= declared.vector || name.index) op.refuse(formatted("{} is not one value", name.name));
  return Slot{offset_pointer(op.ir, found->slots, element * declared.type.bytes()),
              op.ir.getIntNTy(declared.type.width())};
}

// Those of {a, b}, or of a vector register; else the operand alone.
std::vector<Operand> elements_of(Op& op, const Operand& operand) {
  if (operand.kind == Kind::kVector) return operand.items;
  const auto found =
      operand.kind == Kind::kName && operand.selector.empty() ? op.function.find_register(operand.name) : std::nullopt;
  const size_t special = operand.selector.empty() && is_special_vector(operand.name) ? 4 : 1;
  std::vector<Operand> elements(found ? found->declared->vector : special, operand);
  for (size_t i = 0; elements.size() > 1 && i < elements.size(); ++i) elements[i].selector = kElements.substr(i, 1);
  return elements;
}

Type part_of(Op& op, Type whole, size_t count) {
  if (count == 0 || whole.width() % (8 * count) != 0) op.refuse("its vector does not fit its type");
  return {Type::Kind::kBits, static_cast<unsigned>(whole.width() / count)};
}

// The address of a variable within its own state space, as `mov` gives it.
Value* address_of(Op& op, const ptx::Variable& variable, const Operand& name) {
  if (!name.items.empty()) op.refuse("an array is indexed by a register");
  if (op.function.probes != nullptr) op.function.probes->expose(variable);
  Value* host = op.ir.CreatePtrToInt(op.function.pointer_to(variable), op.ir.getInt64Ty());
  Value* own = op.ir.CreateSub(host, op.function.base_of(variable.space));
  return op.ir.CreateAdd(bounds::in_variable(op, own, variable), op.ir.getInt64(ptx::displacement(name, variable)));
}

// An integer of whatever width the name has.
Value* read_name(Op& op, const Operand& name) {
  if (const std::optional<Slot> slot = find_slot(op, name)) {
    Value* value = op.ir.CreateLoad(slot->type, slot->pointer);
    return name.bits == 0 ? value
                          : op.ir.CreateAdd(value, op.ir.CreateZExtOrTrunc(op.ir.getInt64(name.bits), slot->type));
  }
  if (const ptx::Variable* variable = op.function.find_variable(name.name)) return address_of(op, *variable, name);
  const ptx::Program& program = op.function.kernel.program;
  if (const ptx::Function* function = program.find_function(name.name))
    return op.ir.getInt64(program.address_of(*function));
  if (Value* special = read_special_register(op, name)) return special;
  op.refuse(formatted("{} is not defined there", name.name));
}

Value* read_bits(Op& op, const Operand& operand, Type type) {
  llvm::IRBuilder<>& ir = op.ir;
  llvm::IntegerType* bits = ir.getIntNTy(type.width());
  if (operand.is_number()) {
    return type == ptx::kPred ? ir.getInt1(operand.bits != 0)
                              : ir.CreateZExtOrTrunc(ir.getInt64(ptx::bits_as(operand, type)), bits);
  }
  if (operand.kind != Kind::kName && operand.kind != Kind::kVector) op.refuse("an operand is no value");
  const std::vector<Operand> elements = elements_of(op, operand);
  if (operand.kind == Kind::kName && elements.size() == 1) {
    if (operand.negated && type != ptx::kPred) op.refuse("only a predicate can be negated here");
    Value* value = ir.CreateZExtOrTrunc(read_name(op, operand), bits);
    return operand.negated ? ir.CreateNot(value) : value;
  }
  const Type part = part_of(op, type, elements.size());
  Value* packed = llvm::ConstantInt::get(bits, 0);
  for (size_t i = 0; i < elements.size(); ++i) {
    packed = ir.CreateOr(ir.CreateShl(ir.CreateZExt(read_bits(op, elements[i], part), bits), i * part.bits), packed);
  }
  return packed;
}

std::vector<Operand> counted_elements(Op& op, size_t index, size_t count) {
  std::vector<Operand> elements = elements_of(op, op.operand(index));
  if (count == 1 && elements.size() > 1) return {op.operand(index)};  // One value, packed.
  if (elements.size() != count)
    op.refuse(formatted("operand {} has {} elements, not {}", index + 1, elements.size(), count));
  return elements;
}

}  // namespace

Op::Op(FunctionTranslator& function, const ptx::Instruction& instruction)
    : ir(function.ir), function(function), instruction_(instruction), modifiers_(instruction.modifiers) {}

void Op::refuse(std::string_view why) const {
  ptx::fail_at(line(), "{}{}{} is not supported{}{}", opcode(), instruction_.modifiers.empty() ? "" : ".",
               joined(instruction_.modifiers, "."), why.empty() ? "" : ": ", why);
}

bool Op::take(std::string_view modifier) { return !take_any({modifier}).empty(); }

std::string_view Op::take_any(std::initializer_list<std::string_view> modifiers) {
  const auto found = std::ranges::find_first_of(modifiers_, modifiers);
  if (found == modifiers_.end()) return {};
  const std::string_view taken = *found;
  modifiers_.erase(found);
  return taken;
}

bool Op::take_either(std::string_view yes, std::string_view no) {
  const std::string_view taken = take_any({yes, no});
  if (taken.empty()) refuse(formatted("it needs .{} or .{}", yes, no));
  return taken == yes;
}

Type Op::peek_type() const {
  for (const std::string_view modifier : modifiers_) {
    if (const auto type = type_named(modifier)) return *type;
  }
  refuse();
}

Type Op::take_type() {
  const Type type = peek_type();
  modifiers_.erase(std::ranges::find(modifiers_, type, type_named));
  return type;
}

Space Op::take_space() {
  for (const std::string_view modifier : modifiers_) {
    const auto space = modifier == "shared::cluster" ? Space::kShared : ptx::parse_space(modifier);
    if (space && space != Space::kRegister) return take(modifier), *space;
  }
  return Space::kGeneric;
}

std::string_view Op::take_starting(std::string_view start) {
  const auto found = std::ranges::find_if(modifiers_, [&](std::string_view it) { return it.starts_with(start); });
  return found == modifiers_.end() ? "" : take_any({*found});
}

void Op::check_all_taken() const {
  if (!modifiers_.empty()) refuse(formatted("it has .{}", modifiers_.front()));
}

void Op::expect_operands(size_t count) const {
  if (operand_count() != count) refuse(formatted("it has {} operands, not {}", operand_count(), count));
}

const Operand& Op::operand(size_t index) const {
  if (index >= operand_count()) refuse(formatted("it has only {} operands", operand_count()));
  return instruction_.operands[index];
}

llvm::Type* Op::type_of(Type type) const {
  if (!type.is_float() || (type.bits > 16 && type.lanes > 1)) return ir.getIntNTy(type.width());
  if (type.bits > 16) return type.bits == 32 ? ir.getFloatTy() : ir.getDoubleTy();
  llvm::Type* lane = type.kind == Type::Kind::kBFloat ? ir.getBFloatTy() : ir.getHalfTy();
  return type.lanes == 1 ? lane : llvm::FixedVectorType::get(lane, type.lanes);
}

Value* Op::read(const Operand& operand, Type type) {
  return ir.CreateBitCast(read_bits(*this, operand, type), type_of(type));
}

std::vector<Value*> Op::read_each(size_t index, Type type, size_t count) {
  std::vector<Value*> values;
  for (const Operand& element : counted_elements(*this, index, count)) values.push_back(read(element, type));
  return values;
}

void Op::write(const Operand& operand, Value* value, Type type) {
  if (operand.kind != Kind::kName && operand.kind != Kind::kVector) refuse("its destination is no register");
  if (operand.name == "_") return;
  Value* bits = ir.CreateBitCast(value, ir.getIntNTy(type.width()));
  const std::vector<Operand> elements = elements_of(*this, operand);
  if (operand.kind == Kind::kName && elements.size() == 1) {
    const std::optional<Slot> slot = find_slot(*this, operand);
    if (!slot || operand.negated || operand.bits != 0) refuse(formatted("{} is no register", operand.name));
    ir.CreateStore(ir.CreateIntCast(bits, slot->type, type.is_signed()), slot->pointer);
    return;
  }
  const Type part = part_of(*this, type, elements.size());
  for (size_t i = 0; i < elements.size(); ++i)
    write(elements[i], ir.CreateTrunc(ir.CreateLShr(bits, i * part.bits), type_of(part)), part);
}

void Op::write_each(size_t index, llvm::ArrayRef<Value*> values, Type type) {
  const std::vector<Operand> elements = counted_elements(*this, index, values.size());
  for (size_t i = 0; i < values.size(); ++i) write(elements[i], values[i], type);
}

Value* Op::address(const Operand& written, Space space) {
  const bool is_element = written.kind == Kind::kName && written.index;
  if (!is_element && (written.kind != Kind::kAddress || written.items.size() != 1 || !written.selector.empty()))
    refuse("an operand is no address");
  Operand place = is_element ? written : written.items[0];
  if (!place.items.empty()) refuse("an array is indexed by a register");
  if (const ptx::Variable* variable = function.find_variable(place.name)) {
    return offset_pointer(ir, function.pointer_to(*variable), ptx::displacement(place, *variable));
  }
  const uint64_t offset = std::exchange(place.bits, 0);
  Value* address = ir.CreateAdd(read(place, ptx::kU64), ir.getInt64(offset));
  if (space == Space::kShared) {
    Value* within = ir.CreateSExt(ir.CreateTrunc(address, ir.getInt32Ty()), ir.getInt64Ty());
    return ir.CreatePtrAdd(function.shared_base(), within);
  }
  // Through an integer, so that LLVM sees that a local address may reach any variable that has given its own.
  return ir.CreateIntToPtr(ir.CreateAdd(address, function.base_of(space)), ir.getPtrTy());
}

Value* Op::thread() const { return function.thread(); }

Value* Op::carry() const { return function.carry(); }

Value* Op::temporary(size_t bytes) { return function.allocate(bytes, 16); }

void Op::needs_fibers() { function.kernel.needs_fibers(); }

void Op::may_poll() {
  if (!function.may_repeat(instruction_)) return;
  needs_fibers();
  call(poll, {thread()});
}

void Op::fail(std::string_view what) {
  call(fail_thread, {thread(), ir.getInt32(line()), ir.CreateGlobalString(what)});
  ir.CreateUnreachable();
  function.end_block();
}

Value* call_at(llvm::IRBuilder<>& ir, const void* callee, llvm::FunctionType* type, llvm::ArrayRef<Value*> arguments,
               Effects effects) {
  std::vector<Value*> passed;
  std::vector<llvm::Type*> types;
  for (const auto& [argument, wanted] : llvm::zip_equal(arguments, type->params())) {
    Value* value = wanted->isIntegerTy() ? ir.CreateZExtOrTrunc(argument, wanted) : argument;
    // The C ABI widens what is narrower than an int.
    if (wanted->isIntegerTy() && wanted->getIntegerBitWidth() < 32) value = ir.CreateZExt(value, ir.getInt32Ty());
    passed.push_back(value);
    types.push_back(value->getType());
  }
  llvm::Constant* library = ir.GetInsertBlock()->getModule()->getOrInsertGlobal(kLibrarySymbol, ir.getInt8Ty());
  const uint64_t offset = reinterpret_cast<uint64_t>(callee) - reinterpret_cast<uint64_t>(library_start());
  llvm::CallInst* call = ir.CreateCall(llvm::FunctionType::get(type->getReturnType(), types, false),
                                       offset_pointer(ir, library, offset), passed);
  call->setDoesNotThrow();
  if (effects == Effects::kNone) {
    call->setDoesNotAccessMemory();
    call->addFnAttr(llvm::Attribute::WillReturn);
  }
  return call;
}

}  // namespace crosswarp::cpu
