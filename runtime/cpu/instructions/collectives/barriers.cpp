// bar, barrier and nanosleep.
#include "runtime/cpu/check/probes.h"
#include "runtime/cpu/engine/waiting.h"
#include "runtime/cpu/instructions/collectives/collectives.h"
#include "runtime/cpu/translate/function.h"

namespace crosswarp::cpu {
namespace {

void combine_nothing(Lane*, uint32_t) {}

uint64_t synchronize_warp(Thread* thread, int32_t line, uint32_t mask) {
  return meet(thread, line, {.combine = combine_nothing, .mask = mask});
}

void warp_barrier(Op& op) {
  require(op, "sync");
  op.expect_operands(1);
  call_waiting(op, synchronize_warp, {op.read(0, ptx::kB32)});
}

// Operands `first` up to `end` are the barrier and, perhaps, its thread count.
Value* arrive(Op& op, BarrierKind kind, size_t first, size_t end, Value* predicate) {
  if (end != first + 1 && end != first + 2) op.refuse("it takes a barrier and at most a thread count");
  Value* threads = end == first + 2 ? op.read(first + 1, ptx::kU32) : op.ir.getInt32(0);
  return call_waiting(op, wait_at_barrier,
                      {op.ir.getInt8(static_cast<uint8_t>(kind)), op.read(first, ptx::kU32), threads, predicate});
}

void reducing_barrier(Op& op) {
  const std::string_view operation = op.take_any({"popc", "and", "or"});
  const Type type = op.take_type();
  if (operation.empty() || type != (operation == "popc" ? ptx::kU32 : ptx::kPred)) {
    op.refuse("it needs .popc.u32, .and.pred or .or.pred");
  }
  const BarrierKind kind = operation == "popc"  ? BarrierKind::kCount
                           : operation == "and" ? BarrierKind::kAll
                                                : BarrierKind::kAny;
  const size_t last = op.operand_count() - 1;
  Value* result = arrive(op, kind, 1, last, op.read(last, ptx::kPred));
  op.write(0, op.ir.CreateTrunc(result, op.type_of(type)), type);
}

// To the checker, even a relaxed arrival releases.
void cluster_barrier(Op& op) {
  op.take_any({"release", "acquire", "relaxed"});
  op.take("aligned");
  op.expect_operands(0);
  call_waiting(op, op.take_either("arrive", "wait") ? arrive_in_cluster : wait_for_cluster, {});
}

void barrier(Op& op) {
  if (op.take("warp")) return warp_barrier(op);
  if (op.take("cluster")) return cluster_barrier(op);
  op.take("cta");
  // .aligned promises that all threads run this same instruction. Only the checker uses that.
  const bool aligned = op.take("aligned") || op.opcode() == "bar";
  if (!aligned && op.function.probes != nullptr) op.function.probes->note(op, {check::Site::Kind::kUnalignedBarrier});
  if (op.take("red")) return reducing_barrier(op);
  const bool passes = op.take("arrive");
  if (passes) {
    op.expect_operands(2);
  } else {
    require(op, "sync");
  }
  arrive(op, passes ? BarrierKind::kArrive : BarrierKind::kSync, 0, op.operand_count(), op.ir.getFalse());
}

// The ISA lets nanosleep return at once. Kernels use it to let other threads run, so here it yields.
void nanosleep(Op& op) {
  require(op, "u32");
  op.expect_operands(1);
  op.read(0, ptx::kU32);
  op.needs_fibers();
  op.call(yield, {op.thread()});
}

}  // namespace

void synchronize_whole_warp(Op& op) { call_waiting(op, synchronize_warp, {op.ir.getInt32(kAllLanes)}); }

void add_barriers(InstructionTable& table) {
  table.insert({{"bar", barrier}, {"barrier", barrier}, {"nanosleep", nanosleep}});
}

}  // namespace crosswarp::cpu
