#include "runtime/cpu/translate/special_registers.h"

#include <chrono>

#include "runtime/cpu/translate/function.h"

namespace crosswarp::cpu {
namespace {

uint64_t nanoseconds() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

Value* block_word(Op& op, size_t offset) { return op.function.block_field(offset, op.ir.getInt32Ty()); }

Value* read_index(Op& op, std::string_view name, std::string_view selector) {
  const size_t axis = selector.size() == 1 ? std::string_view("xyz").find(selector) : std::string_view::npos;
  if (axis > 2) return selector == "w" && is_special_vector(name) ? op.ir.getInt32(0) : nullptr;
  if (name == "%tid") return op.function.thread_index(axis);
  if (name == "%ntid") return block_word(op, offsetof(Block, grid.threads) + (4 * axis));
  if (name == "%ctaid") return block_word(op, offsetof(Block, ctaid) + (4 * axis));
  if (name == "%nctaid") return block_word(op, offsetof(Block, grid.blocks) + (4 * axis));
  if (!is_special_vector(name)) return nullptr;
  Value* cluster = block_word(op, offsetof(Block, grid.cluster) + (4 * axis));
  if (name == "%cluster_nctaid") return cluster;
  if (name == "%cluster_ctaid") return op.ir.CreateURem(read_index(op, "%ctaid", selector), cluster);
  return op.ir.CreateUDiv(read_index(op, name == "%clusterid" ? "%ctaid" : "%nctaid", selector), cluster);
}

Value* blocks_in_cluster(Op& op) {
  return op.ir.CreateUDiv(op.function.block_field(offsetof(Block, cluster_shared_bytes), op.ir.getInt64Ty()),
                          op.ir.getInt64(kSharedWindow));
}

Value* read_warp_place(Op& op, std::string_view name) {
  llvm::IRBuilder<>& ir = op.ir;
  Value* linear = op.function.thread_index(2);
  for (const size_t axis : {1, 0}) {
    linear = ir.CreateAdd(ir.CreateMul(linear, block_word(op, offsetof(Block, grid.threads) + (4 * axis))),
                          op.function.thread_index(axis));
  }
  if (name == "%warpid") return ir.CreateUDiv(linear, ir.getInt32(kWarpSize));
  Value* lane = ir.CreateURem(linear, ir.getInt32(kWarpSize));
  if (name == "%laneid") return lane;
  if (name == "%lanemask_eq") return ir.CreateShl(ir.getInt32(1), lane);
  if (name == "%lanemask_ge") return ir.CreateShl(ir.getInt32(~0U), lane);
  if (name == "%lanemask_gt") return ir.CreateShl(ir.getInt32(~1U), lane);
  if (name == "%lanemask_lt") return ir.CreateNot(ir.CreateShl(ir.getInt32(~0U), lane));
  if (name == "%lanemask_le") return ir.CreateNot(ir.CreateShl(ir.getInt32(~1U), lane));
  return nullptr;
}

Value* read_time(Op& op, std::string_view name) {
  llvm::IRBuilder<>& ir = op.ir;
  Value* time =
      name.starts_with("%clock") ? ir.CreateIntrinsic(llvm::Intrinsic::readcyclecounter, {}) : op.call(nanoseconds, {});
  if (name == "%clock64" || name == "%globaltimer") return time;
  if (name == "%clock" || name == "%globaltimer_lo") return ir.CreateTrunc(time, ir.getInt32Ty());
  return name == "%clock_hi" || name == "%globaltimer_hi" ? ir.CreateLShr(time, 32) : nullptr;
}

}  // namespace

Value* read_special_register(Op& op, const Operand& name) {
  llvm::IRBuilder<>& ir = op.ir;
  const std::string_view text = name.name;
  if (!name.selector.empty()) return read_index(op, text, name.selector);
  if (text.starts_with("%lane") || text == "%warpid") return read_warp_place(op, text);
  if (text.starts_with("%clock") || text.starts_with("%globaltimer")) return read_time(op, text);
  if (text == "%cluster_ctarank") return block_word(op, offsetof(Block, rank));
  if (text == "%cluster_nctarank") return blocks_in_cluster(op);
  if (text == "%is_explicit_cluster") return ir.CreateICmpUGT(blocks_in_cluster(op), ir.getInt64(1));
  if (text == "%nwarpid") return ir.getInt32(64);
  if (text == "%envreg1" || text == "%envreg2")
    return block_word(op, offsetof(Block, grid_workspace) + (text.ends_with('1') ? 4 : 0));
  // The ISA promises nothing of these but that an id is below its count.
  if (text == "%smid" || text == "%gridid" || text.starts_with("%envreg") || text.starts_with("%pm"))
    return ir.getInt32(0);
  if (text == "%nsmid") return ir.getInt32(1);
  if (text == "%reserved_smem_offset_1") {
    Value* own = ir.CreatePtrToInt(op.function.block_field(offsetof(Block, shared), ir.getPtrTy()), ir.getInt64Ty());
    return ir.CreateAdd(ir.CreateSub(own, op.function.base_of(Space::kShared)), ir.getInt64(kReservedShared));
  }
  if (text == "%dynamic_smem_size") return block_word(op, offsetof(Block, grid.dynamic_shared));
  if (text != "%total_smem_size" && text != "%aggr_smem_size") return nullptr;
  return ir.CreateAdd(ir.CreateLoad(ir.getInt64Ty(), op.function.kernel.static_shared()),
                      ir.CreateZExt(block_word(op, offsetof(Block, grid.dynamic_shared)), ir.getInt64Ty()));
}

}  // namespace crosswarp::cpu
