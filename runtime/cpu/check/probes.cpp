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

Probes::Probes(FunctionTranslator& function)
    : function_(function),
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

Value* Probes::address(Op& op, size_t index, Space space) {
  if (const ptx::Variable* variable = function_.find_variable(name_in(op.operand(index)))) expose(*variable);
  return op.ir.CreatePtrToInt(op.address(index, space), op.ir.getInt64Ty());
}

Value* Probes::touch(Op& op, size_t index, Site site, Value* stored) {
  function_.uses().describe(op.instruction(), site);
  if (stored == nullptr)
    return probe(op, check::touch, index, site, {llvm::ConstantPointerNull::get(op.ir.getPtrTy())});
  if (stored_ == nullptr) stored_ = function_.allocate(kWidestStore, kWidestStore);
  op.ir.CreateStore(stored, stored_);
  return probe(op, check::touch, index, site, {stored_});
}

// The prologue dominates every instruction, so `leave` can use the first mark.
void Probes::add_local_in_prologue(Value* pointer, uint64_t bytes) {
  const llvm::IRBuilderBase::InsertPointGuard guard(function_.ir);
  function_.ir.SetInsertPoint(prologue_);
  Value* mark = tell(add_local, {pointer, function_.ir.getInt64(bytes)});
  if (locals_mark_ == nullptr) locals_mark_ = mark;
}

void Probes::expose(const ptx::Variable& variable) {
  if ((variable.space != Space::kLocal && variable.space != Space::kParam) || !exposed_.insert(&variable).second)
    return;
  add_local_in_prologue(function_.pointer_to(variable), variable.elements != 0 ? variable.bytes() : kUnsizedBytes);
}

void Probes::expose_allocation(Value* pointer, Value* bytes) {
  if (locals_mark_ == nullptr) add_local_in_prologue(state_, 0);  // Only for the mark.
  tell(add_local, {pointer, bytes});
}

Value* checked_address(Op& op, size_t index, Site site, Value* stored) {
  Probes* probes = op.function.probes;
  if (probes == nullptr) return bounds::guarded_access(op, index, site);
  if (site.space == Space::kParam) return op.address(index, site.space);
  return probes->touch(op, index, site, stored);
}

}  // namespace crosswarp::cpu::check
