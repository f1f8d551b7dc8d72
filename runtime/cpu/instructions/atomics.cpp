// atom, red and fences. Every atomic is sequentially consistent, which on x86 costs nothing more.
#include "runtime/cpu/bounds/guards.h"
#include "runtime/cpu/check/probes.h"
#include "runtime/cpu/instructions/arithmetic/rounding.h"
#include "runtime/cpu/instructions/families.h"
#include "runtime/cpu/translate/function.h"

namespace crosswarp::cpu {
namespace {

using llvm::AtomicRMWInst;

constexpr llvm::AtomicOrdering kOrder = llvm::AtomicOrdering::SequentiallyConsistent;

// Takes and gives bit patterns. A float has over twice the precision of a half, so rounding twice changes nothing.
Value* float_result(Op& op, std::string_view name, Type type, Value* pointer, Value* a, Value* b) {
  using namespace arithmetic;
  llvm::IRBuilder<>& ir = op.ir;
  // On a GPU, atomic addition in global memory flushes subnormal floats, and does not quiet a double's NaN.
  Value* is_global = ir.CreateNot(is_in_space(op, ir.CreatePtrToInt(pointer, ir.getInt64Ty()), Space::kShared));
  if (type == ptx::kF64) {
    Value* x = decode(ir, a, type);
    Value* y = decode(ir, b, type);
    Value* sum = to_bits(ir, ir.CreateFAdd(x, y));
    Value* kept = ir.CreateSelect(is_nan(ir, y), b, ir.CreateSelect(is_nan(ir, x), a, sum));
    return ir.CreateSelect(is_global, kept, sum);
  }
  const auto flushed = [&](Value* x) {
    return type == ptx::kF32 ? ir.CreateSelect(is_global, flush(ir, x, type), x) : x;
  };
  std::vector<Value*> lanes;
  for (unsigned start = 0; start < type.width(); start += type.bits) {
    Value* x = flushed(decode(ir, field(ir, a, start, type.bits), type));
    Value* y = flushed(decode(ir, field(ir, b, start, type.bits), type));
    Value* sum = name == "add"
                     ? flushed(ir.CreateFAdd(x, y))
                     : ir.CreateBinaryIntrinsic(name == "min" ? Intrinsic::minimumnum : Intrinsic::maximumnum, x, y);
    lanes.push_back(with_canonical_nan(ir, sum, encode(ir, sum, type, Rounding::kNearest)));
  }
  return join_lanes(ir, lanes);
}

Value* exchange_if_equal(llvm::IRBuilder<>& ir, Value* pointer, Value* expected, Value* desired) {
  return ir.CreateExtractValue(ir.CreateAtomicCmpXchg(pointer, expected, desired, {}, kOrder, kOrder), 0);
}

Value* update_float(Op& op, std::string_view name, Type type, Value* pointer, Value* addend) {
  llvm::IRBuilder<>& ir = op.ir;
  Value* first = ir.CreateLoad(addend->getType(), pointer, true);
  llvm::BasicBlock* before = ir.GetInsertBlock();
  llvm::BasicBlock* again = add_block(ir);
  llvm::BasicBlock* done = add_block(ir);
  ir.CreateBr(again);
  ir.SetInsertPoint(again);
  llvm::PHINode* old = ir.CreatePHI(addend->getType(), 2);
  Value* found = exchange_if_equal(ir, pointer, old, float_result(op, name, type, pointer, old, addend));
  old->addIncoming(first, before);
  old->addIncoming(found, again);
  ir.CreateCondBr(ir.CreateICmpEQ(found, old), done, again);
  ir.SetInsertPoint(done);
  return old;
}

AtomicRMWInst::BinOp integer_operation(std::string_view name, bool is_signed) {
  if (name == "and") return AtomicRMWInst::And;
  if (name == "or") return AtomicRMWInst::Or;
  if (name == "xor") return AtomicRMWInst::Xor;
  if (name == "exch") return AtomicRMWInst::Xchg;
  if (name == "inc") return AtomicRMWInst::UIncWrap;
  if (name == "dec") return AtomicRMWInst::UDecWrap;
  if (name == "min") return is_signed ? AtomicRMWInst::Min : AtomicRMWInst::UMin;
  if (name == "max") return is_signed ? AtomicRMWInst::Max : AtomicRMWInst::UMax;
  return AtomicRMWInst::Add;
}

// The bits that it may change, whatever the memory holds. For an addition, carries are not counted.
Value* changed_bits(llvm::IRBuilder<>& ir, std::string_view name, Value* operand, Value* replacement) {
  if (name == "cas") return ir.CreateXor(operand, replacement);
  if (name == "and") return ir.CreateNot(operand);
  return name == "or" || name == "xor" || name == "add" ? operand : llvm::Constant::getAllOnesValue(operand->getType());
}

void atomic(Op& op) {
  if (op.opcode() == "red" && op.take("async")) return store_async(op);
  const size_t first = op.opcode() == "atom" ? 1 : 0;
  const std::string_view order = op.take_any({"relaxed", "acquire", "release", "acq_rel"});
  const check::Scope scope = check::scope_of(op.take_any({"cta", "cluster", "gpu", "sys"}));
  op.take("noftz");
  const Space space = op.take_space();
  const std::string_view name = op.take_any({"and", "or", "xor", "cas", "exch", "add", "inc", "dec", "min", "max"});
  const size_t count = take_vector(op);
  const Type type = op.take_type();
  const bool is_known = type.is_float() ? name == "add" || (count > 1 && (name == "min" || name == "max"))
                                        : type.is_integer() && type.lanes == 1 && count == 1 &&
                                              (type.bits <= 64 || name == "cas" || name == "exch");
  if (name.empty() || !is_known || type.width() < 16 || count * type.bytes() > 16) op.refuse();
  op.expect_operands(first + (name == "cas" ? 3 : 2) + (op.take("L2::cache_hint") ? 1 : 0));

  if (first == 1) op.may_poll();
  const check::Site site{first == 1 ? check::Site::Kind::kUpdate : check::Site::Kind::kReduce, space,
                         static_cast<uint8_t>(count * type.bytes()), scope, order == "release" || order == "acq_rel"};
  std::vector<Value*> values = op.read_each(first + 1, type, count);
  for (Value*& value : values) value = op.ir.CreateBitCast(value, op.ir.getIntNTy(type.width()));
  Value* replacement = name == "cas" ? op.read(first + 2, type) : nullptr;
  Value* changed =
      count > 1 || type.bits > 64 ? op.ir.getInt64(UINT64_MAX) : changed_bits(op.ir, name, values[0], replacement);
  Value* pointer = op.function.probes != nullptr ? op.function.probes->touch(op, first, site, nullptr, changed)
                   : site.bytes > 8
                       ? bounds::guarded_access(op, first, site)
                       : bounds::atomic_access(op, first, site, changed, name == "add" && type.is_integer());
  // Only each element of a vector is atomic.
  for (size_t i = 0; i < count; ++i) {
    if (type.is_float()) {
      values[i] = update_float(op, name, type, offset_pointer(op.ir, pointer, i * type.bytes()), values[i]);
    } else if (name == "cas") {
      values[i] = exchange_if_equal(op.ir, pointer, values[i], replacement);
    } else {
      values[i] = op.ir.CreateAtomicRMW(integer_operation(name, type.is_signed()), pointer, values[i], {}, kOrder);
    }
  }
  if (first == 1) op.write_each(0, values, type);
}

// All proxies are one here, so only the checker has a use for it.
void proxy_fence(Op& op) {
  const std::string_view proxy = op.take_any({"alias", "async", "async::generic", "tensormap::generic"});
  if (proxy.empty()) op.refuse();
  const bool covers_shared = op.take_space() != Space::kGlobal;
  op.expect_operands(proxy.starts_with("tensormap") && op.operand_count() != 0 ? 2 : 0);
  if (op.function.probes != nullptr && proxy.starts_with("async") && covers_shared)
    op.function.probes->tell(check::fence_proxies);
}

void fence(Op& op) {
  const std::string_view order = op.take_any({"sc", "acq_rel", "acquire", "release"});
  // A block runs on one core, so only the compiler could reorder what its threads see.
  const bool within_block = op.take_any({"cta", "cluster", "gl", "gpu", "sys"}) == "cta";
  op.take_any({"mbarrier_init", "sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  if (op.take("proxy")) return proxy_fence(op);
  op.expect_operands(0);
  op.may_poll();
  if (op.function.probes != nullptr && order != "acquire") {
    const check::Scope scope = within_block ? check::Scope::kBlock : check::Scope::kDevice;
    op.function.probes->tell(check::fence, {op.ir.getInt8(static_cast<uint8_t>(scope))});
  }
  op.ir.CreateFence(kOrder, within_block ? llvm::SyncScope::SingleThread : llvm::SyncScope::System);
}

}  // namespace

void add_atomics(InstructionTable& table) {
  table.insert({{"atom", atomic}, {"red", atomic}, {"membar", fence}, {"fence", fence}});
}

}  // namespace crosswarp::cpu
