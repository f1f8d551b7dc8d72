#include "runtime/cpu/check/probes.h"

#include "runtime/cpu/bounds/guards.h"

namespace crosswarp::cpu::check {
namespace {

// Four elements of 128 bits.
constexpr uint64_t kWidestStore = 64;

// The size assumed for an unsized parameter array, which holds a variadic function's arguments.
constexpr uint64_t kUnsizedBytes = 4096;

std::string_view name_in(const Operand& address) {
  return address.items.empty() ? address.name : address.items[0].name;
}

}  // namespace

Probes::Probes(FunctionTranslator& function, const ptx::Body& body)
    : offsets(function, body),
      function_(function),
      prologue_(function.ir.GetInsertBlock()),
      state_(call_host(function.ir, thread_state, {function.thread(), function.ir.getInt1(function.is_entry())})) {}

void Probes::leave() {
  if (locals_mark_ != nullptr) tell(drop_locals, {locals_mark_});
}

uint32_t Probes::note(Op& op, Site site) {
  if (function_.kernel.sites.size() >> kSiteBits != 0) op.refuse("the kernel has too many accesses to be checked");
  site.line = op.line();
  function_.kernel.sites.push_back(site);
  return function_.kernel.sites.size() - 1;
}

Value* Probes::address(Op& op, const Operand& written, Space space) {
  if (const ptx::Variable* variable = function_.find_variable(name_in(written))) expose(*variable);
  return op.ir.CreatePtrToInt(op.address(written, space), op.ir.getInt64Ty());
}

Value* Probes::touch(Op& op, size_t index, Site site, Value* stored, Value* changed) {
  const Operand& written = op.operand(index);
  function_.uses().describe(op.instruction(), site);
  offsets.describe(written, site);
  Value* number = op.ir.getInt32(note(op, site));
  Value* actual = address(op, written, site.space);
  Value* exact = offsets.exact_address(op, written, site.space, actual);
  if (site.is_atomic() && site.bytes == sizeof(uint32_t) && stored == nullptr)
    return tell(touch_word, {number, actual, exact, changed != nullptr ? changed : op.ir.getInt32(0)});
  if (stored == nullptr)
    return tell(check::touch, {number, actual, exact, llvm::ConstantPointerNull::get(op.ir.getPtrTy())});
  if (stored_ == nullptr) stored_ = function_.allocate(kWidestStore, kWidestStore);
  op.ir.CreateStore(stored, stored_);
  return tell(check::touch, {number, actual, exact, stored_});
}

// The prologue dominates every instruction, so `leave` can use the first mark.
void Probes::add_local_in_prologue(Value* pointer, uint64_t bytes, bool is_unwritten) {
  const llvm::IRBuilderBase::InsertPointGuard guard(function_.ir);
  function_.ir.SetInsertPoint(prologue_);
  Value* mark = tell(add_local, {pointer, function_.ir.getInt64(bytes), function_.ir.getInt1(is_unwritten)});
  if (locals_mark_ == nullptr) locals_mark_ = mark;
}

void Probes::expose(const ptx::Variable& variable) {
  if ((variable.space != Space::kLocal && variable.space != Space::kParam) || !exposed_.insert(&variable).second)
    return;
  add_local_in_prologue(function_.pointer_to(variable), variable.elements != 0 ? variable.bytes() : kUnsizedBytes,
                        variable.space == Space::kLocal);
}

void Probes::expose_allocation(Value* pointer, Value* bytes) {
  if (locals_mark_ == nullptr) add_local_in_prologue(state_, 0, false);  // Only for the mark.
  tell(add_local, {pointer, bytes, function_.ir.getTrue()});
}

Value* checked_address(Op& op, size_t index, Site site, Value* stored) {
  Probes* probes = op.function.probes;
  if (probes == nullptr) return bounds::guarded_access(op, index, site);
  if (site.space == Space::kParam) return op.address(index, site.space);
  return probes->touch(op, index, site, stored);
}

}  // namespace crosswarp::cpu::check
