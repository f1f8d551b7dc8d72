#include "runtime/cpu/bounds/guards.h"

#include <bit>

#include "abi/base/panic.h"
#include "runtime/cpu/bounds/bounds_checker.h"
#include "runtime/cpu/bounds/intrinsics.h"
#include "runtime/cpu/translate/function.h"

namespace crosswarp::cpu::bounds {
namespace {

Value* number(Op& op, Value* pointer) { return op.ir.CreatePtrToInt(pointer, op.ir.getInt64Ty()); }

Value* bits_of(Op& op, const check::Site& site, Site::Word word) {
  return op.ir.getInt64(std::bit_cast<uint64_t>(Site{op.line(), site.kind, site.space, word}));
}

Value* emit_origin(Op& op, Kind kind, Value* place) {
  return op.ir.CreateOr(op.ir.CreateShl(place, kPlaceShift), static_cast<uint8_t>(kind));
}

// The operand's address as an i64 with its origin. Null if it names a variable and `bytes` from its constant offset lie
// inside it, so that no guard is needed.
Value* address_to_guard(Op& op, const Operand& written, Value* pointer, uint64_t bytes) {
  const Operand& place = written.items.empty() ? written : written.items[0];
  const ptx::Variable* variable = op.function.find_variable(place.name);
  if (variable == nullptr) return number(op, pointer);
  const uint64_t offset = ptx::displacement(place, *variable);
  if (!variable->is_extern && offset < variable->bytes() && bytes <= variable->bytes() - offset) return nullptr;
  return in_variable(op, number(op, pointer), *variable);
}

// Emits a kGuard for the operand unless it is plainly in bounds, and returns the pointer to access.
Value* guard(Op& op, size_t index, const check::Site& site, Site::Word word, Value* bytes, Value* changed) {
  Value* pointer = op.address(index, site.space);
  Value* address = address_to_guard(op, op.operand(index), pointer, site.bytes);
  if (address == nullptr) return pointer;
  Value* widest = op.ir.getInt64(site.bytes);
  kGuard.emit(op.ir, {bits_of(op, site, word), address, widest,
                      bytes != nullptr ? op.ir.CreateZExt(bytes, op.ir.getInt64Ty()) : widest,
                      op.ir.CreateZExt(changed, op.ir.getInt64Ty())});
  return pointer;
}

// An atomic load of a word, or a plain one that a compare-and-swap takes as its first guess.
bool may_begin_narrow_atomic(const Op& op, check::Site site) {
  if (op.opcode() != "ld" || site.bytes != sizeof(uint32_t) || site.space == Space::kParam) return false;
  op.function.uses().describe(op.instruction(), site);
  return site.is_atomic();
}

}  // namespace

Value* guarded_access(Op& op, size_t index, check::Site site, Value* bytes) {
  const Site::Word word = may_begin_narrow_atomic(op, site) ? Site::Word::kPart : Site::Word::kWhole;
  return guard(op, index, site, word, bytes, op.ir.getInt64(0));
}

Value* atomic_access(Op& op, size_t index, check::Site site, Value* changed, bool adds) {
  return guard(op, index, site, adds ? Site::Word::kPartAdded : Site::Word::kPart, nullptr, changed);
}

Value* matrix_access(Op& op, size_t index, check::Site site, Value* transfer, Value* stride) {
  Value* pointer = op.address(index, site.space);
  Value* address = address_to_guard(op, op.operand(index), pointer, UINT64_MAX);
  op.call(BoundsChecker::admit_matrix,
          {op.thread(), bits_of(op, site, Site::Word::kWhole), address, origin_of(op, address), transfer, stride});
  return pointer;
}

std::array<Value*, 3> host_access(Op& op, const Operand& written, check::Site site) {
  Value* address = address_to_guard(op, written, op.address(written, site.space), UINT64_MAX);
  return {bits_of(op, site, Site::Word::kWhole), address, origin_of(op, address)};
}

// A variable of unknown size gets no origin. Nor does the panic variable, which the engine replaces.
Value* in_variable(Op& op, Value* address, const ptx::Variable& variable) {
  FunctionTranslator& function = op.function;
  const bool is_sized = variable.elements != 0 || variable.space == Space::kShared;
  if (function.kernel.checked || !is_sized || variable.name == kPanicVariable) return address;
  Value* object = function.pointer_to(variable);
  Value* bytes = op.ir.getInt64(variable.bytes());
  if (variable.space == Space::kLocal || variable.space == Space::kParam) return on_stack(op, address, object, bytes);

  uint64_t origin = kDynamicShared;
  if (variable.space != Space::kShared) {
    origin = make_origin(Kind::kVariable, function.kernel.program.offset_of(variable));
  } else if (const std::optional<uint32_t> offset = function.kernel.shared_offset(variable)) {
    origin = make_origin(Kind::kShared, *offset);
  } else {
    bytes = op.ir.CreateZExt(function.block_field(offsetof(Block, grid.dynamic_shared), op.ir.getInt32Ty()),
                             bytes->getType());
  }
  return kRoot.emit(op.ir, {address, op.ir.getInt64(origin), number(op, object), bytes});
}

Value* on_stack(Op& op, Value* address, Value* object, Value* bytes) {
  if (op.function.kernel.checked) return address;
  Value* begin = number(op, object);
  Value* placed = emit_origin(op, Kind::kStack, op.ir.CreateSub(begin, op.function.base_of(Space::kLocal)));
  return kRoot.emit(op.ir, {address, op.ir.CreateOr(placed, op.ir.CreateShl(bytes, kSizeShift)), begin, bytes});
}

Value* on_heap(Op& op, Value* address) {
  if (op.function.kernel.checked) return address;
  return kRoot.emit(op.ir, {address, emit_origin(op, Kind::kHeap, address), op.ir.getInt64(0), op.ir.getInt64(0)});
}

Value* origin_of(Op& op, Value* address) {
  if (op.function.kernel.checked) return op.ir.getInt64(0);
  return kOriginOf.emit(op.ir, {op.ir.CreateZExt(address, op.ir.getInt64Ty())});
}

}  // namespace crosswarp::cpu::bounds
