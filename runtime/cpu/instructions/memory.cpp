// Moves, loads, stores and addresses.
#include <algorithm>

#include "runtime/cpu/bounds/intrinsics.h"
#include "runtime/cpu/check/probes.h"
#include "runtime/cpu/engine/waiting.h"
#include "runtime/cpu/instructions/families.h"
#include "runtime/cpu/translate/function.h"

namespace crosswarp::cpu {
namespace {

// Takes the cache hints, which have no effect on this device. Gives how many operands they add.
size_t take_cache_hints(Op& op) {
  op.take_any({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate"});
  op.take_any({"L2::evict_normal", "L2::evict_first", "L2::evict_last"});
  op.take_any({"L2::64B", "L2::128B", "L2::256B"});
  return op.take("L2::cache_hint") ? 1 : 0;
}

// What ld and st share.
struct Access {
  explicit Access(Op& op)
      : order(op.take_any({"weak", "volatile", "relaxed", "acquire", "release"})),
        caching(op.take_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt"})),
        scope(op.take_any({"cta", "cluster", "gpu", "sys"})),
        space(op.take_space()),
        count(take_vector(op)),
        type(op.take_type()) {
    op.take("mmio");
    if (count * type.bytes() > 64) op.refuse("it moves at most 64 bytes");
    op.expect_operands(2 + take_cache_hints(op));
    llvm::Type* element = op.ir.getIntNTy(type.width());
    // A vector moves as one, since code such as CUB's keeps a flag and its value in one.
    whole = count == 1 ? element : llvm::FixedVectorType::get(element, count);
  }

  bool is_strong() const { return (!order.empty() && order != "weak") || caching == "cv"; }
  bool is_volatile() const { return is_strong() || caching == "cg" || caching == "wt"; }

  llvm::Instruction* marked(llvm::Instruction* access) const {
    if (space == Space::kGlobal || space == Space::kConst) bounds::mark_as_global(access);
    return access;
  }

  check::Site site(check::Site::Kind kind) const {
    return {kind, space, static_cast<uint8_t>(count * type.bytes()),
            is_strong() ? check::scope_of(scope) : check::Scope::kNone, order == "release"};
  }

  std::string_view order;
  std::string_view caching;
  std::string_view scope;
  Space space;
  size_t count;
  Type type;
  llvm::Type* whole;
};

void load(Op& op) {
  op.take("nc");
  const Access access(op);
  // Older kernels poll with a scalar .cg load. Triton uses vector .cg loads only for streaming.
  if (access.is_strong() || (access.is_volatile() && access.count == 1)) op.may_poll();
  Value* pointer = check::checked_address(op, 1, access.site(check::Site::Kind::kRead));
  Value* loaded = access.marked(op.ir.CreateAlignedLoad(access.whole, pointer, llvm::Align(1), access.is_volatile()));
  // A thread's own memory may never have been written, and LLVM would drop whatever code depends on it.
  if (access.space != Space::kGlobal && access.space != Space::kShared) loaded = op.ir.CreateFreeze(loaded);
  if (access.order == "acquire") op.ir.CreateFence(llvm::AtomicOrdering::Acquire);
  std::vector<Value*> values(access.count, loaded);
  for (size_t i = 0; access.count > 1 && i < access.count; ++i) values[i] = op.ir.CreateExtractElement(loaded, i);
  op.write_each(0, values, access.type);
}

void gather_warp(Op& op) {
  op.needs_fibers();
  op.call(converge, {op.thread(), op.ir.getInt32(op.line())});
}

void store(Op& op) {
  if (op.take("async")) return store_async(op);
  const Access access(op);
  Value* stored = llvm::PoisonValue::get(access.whole);
  size_t index = 0;
  for (Value* value : op.read_each(1, access.type, access.count)) {
    Value* bits = op.ir.CreateBitCast(value, access.whole->getScalarType());
    stored = access.count == 1 ? bits : op.ir.CreateInsertElement(stored, bits, index++);
  }
  if (access.order == "release") op.ir.CreateFence(llvm::AtomicOrdering::Release);
  // Much code shares values within a warp through volatile shared memory, and assumes that its lanes run in lockstep.
  const bool in_step =
      access.order == "volatile" && (access.space == Space::kShared || access.space == Space::kGeneric);
  if (in_step) gather_warp(op);
  Value* pointer = check::checked_address(op, 0, access.site(check::Site::Kind::kWrite), stored);
  access.marked(op.ir.CreateAlignedStore(stored, pointer, llvm::Align(1), access.is_volatile()));
  if (in_step) gather_warp(op);
}

void move(Op& op) {
  const size_t count = take_vector(op);
  const Type type = op.take_type();
  op.expect_operands(2);
  op.write_each(0, op.read_each(1, type, count), type);
}

void convert_address(Op& op) {
  const bool from_generic = op.take("to");
  Value* base = op.function.base_of(op.take_space());
  if (op.take_type() != ptx::kU64) op.refuse("addresses are 64-bit");
  op.expect_operands(2);
  Value* address = op.read(1, ptx::kU64);
  op.write(0, from_generic ? op.ir.CreateSub(address, base) : op.ir.CreateAdd(address, base), ptx::kU64);
}

void test_space(Op& op) {
  const bool of_cluster = op.take("shared::cluster");
  const Space space = of_cluster ? Space::kShared : op.take_space();
  op.expect_operands(2);
  if (space == Space::kGeneric || space == Space::kParam) op.refuse();
  Value* address = op.read(1, ptx::kU64);
  if (space != Space::kShared || of_cluster) return op.write(0, is_in_space(op, address, space), ptx::kPred);
  Value* own =
      op.ir.CreatePtrToInt(op.function.block_field(offsetof(Block, shared), op.ir.getPtrTy()), op.ir.getInt64Ty());
  op.write(0, op.ir.CreateICmpULT(op.ir.CreateSub(address, own), op.ir.getInt64(kSharedWindow)), ptx::kPred);
}

// A rank that is past the cluster gives an address that is refused only if it is used.
int64_t distance_to_rank(uint32_t from, uint32_t to) {
  return (int64_t{std::min(to, kMaxCluster)} - from) * kSharedWindow;
}

// mapa and getctarank.
void map_address(Op& op) {
  llvm::IRBuilder<>& ir = op.ir;
  const bool is_generic = !op.take("shared::cluster");
  const Type type = op.take_type();
  if (type != ptx::kU64 && (type != ptx::kU32 || is_generic)) op.refuse();
  op.expect_operands(op.opcode() == "mapa" ? 3 : 2);
  Value* address = op.read(1, type);
  Value* shared = ir.CreateTrunc(is_generic ? ir.CreateSub(address, op.function.base_of(Space::kShared)) : address,
                                 ir.getInt32Ty());
  Value* rank = ir.CreateUDiv(shared, ir.getInt32(kSharedWindow));
  if (op.opcode() != "mapa") return op.write(0, rank, ptx::kU32);
  // Through the host, so that the result is plainly a sum, and keeps the address's origin.
  Value* distance = op.call(distance_to_rank, {rank, op.read(2, ptx::kU32)}, Effects::kNone);
  op.write(0, ir.CreateAdd(address, ir.CreateTrunc(distance, address->getType())), type);
}

// prefetch, prefetchu and applypriority; and discard, after which the data may be anything.
void hint(Op& op) {
  op.take_space();
  op.take_any({"L1", "L2", "L2::evict_last", "L2::evict_normal", "tensormap"});
}

void create_policy(Op& op) {
  op.take_any({"fractional", "range", "cvt"});
  op.take_space();
  while (!op.take_any({"L2", "L2::evict_last", "L2::evict_normal", "L2::evict_first", "L2::evict_unchanged"}).empty()) {
  }
  op.take("b64");
  op.write(0, op.ir.getInt64(0), ptx::kB64);
}

}  // namespace

size_t take_vector(Op& op) {
  const std::string_view vector = op.take_any({"v2", "v4", "v8"});
  return vector.empty() ? 1 : static_cast<size_t>(vector[1] - '0');
}

Value* is_in_space(Op& op, Value* generic, Space space) {
  llvm::IRBuilder<>& ir = op.ir;
  if (space == Space::kGlobal) {
    return ir.CreateNot(ir.CreateOr({is_in_space(op, generic, Space::kShared), is_in_space(op, generic, Space::kLocal),
                                     is_in_space(op, generic, Space::kConst)}));
  }
  Value* base = op.function.base_of(space);
  Value* size = ir.getInt64(space == Space::kShared ? kSharedWindow : op.function.kernel.program.const_bytes());
  if (space == Space::kShared && op.function.kernel.has_clusters)
    size = op.function.block_field(offsetof(Block, cluster_shared_bytes), ir.getInt64Ty());
  if (space == Space::kLocal)
    size = ir.CreateSub(op.function.thread_field(offsetof(Thread, stack_top), ir.getInt64Ty()), base);
  return ir.CreateICmpULT(ir.CreateSub(generic, base), size);
}

void add_memory(InstructionTable& table) {
  table["mov"] = move;
  table["ld"] = table["ldu"] = load;
  table["st"] = store;
  table["cvta"] = convert_address;
  table["mapa"] = table["getctarank"] = map_address;
  table["isspacep"] = test_space;
  table["prefetch"] = table["prefetchu"] = table["applypriority"] = table["discard"] = hint;
  table["createpolicy"] = create_policy;
}

}  // namespace crosswarp::cpu
