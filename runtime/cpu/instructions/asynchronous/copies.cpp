// The forms of `cp`, and cp.async itself. Copies are done at once, so there is never one to wait for.
#include <algorithm>
#include <cstring>

#include "runtime/cpu/bounds/guards.h"
#include "runtime/cpu/check/probes.h"
#include "runtime/cpu/instructions/asynchronous/bulk.h"
#include "runtime/cpu/instructions/collectives/collectives.h"

namespace crosswarp::cpu {
namespace {

template <uint32_t size>
void copy_now(std::byte* to, const std::byte* from, uint32_t available) {
  if (available >= size) {
    std::memcpy(to, from, size);
  } else {
    std::fill(std::copy_n(from, available, to), to + size, std::byte{0});
  }
}

// The fourth operand is src-size, or the predicate ignore-src.
Value* available_bytes(Op& op, Value* size) {
  const auto found = op.function.find_register(op.operand(3).name);
  if (!found || found->declared->type != ptx::kPred) return op.read(3, ptx::kU32);
  return op.ir.CreateSelect(op.read(3, ptx::kPred), op.ir.getInt32(0), size);
}

void copy_by_thread(Op& op) {
  using check::Site;
  if (op.take_any({"ca", "cg"}).empty()) op.refuse();
  if (op.take_space() != Space::kShared || op.take_space() != Space::kGlobal) op.refuse("it needs .shared.global");
  op.take_any({"L2::64B", "L2::128B", "L2::256B"});
  const size_t policies = op.take("L2::cache_hint") ? 1 : 0;
  const bool partial = op.operand_count() > 3 + policies;
  op.expect_operands((partial ? 4 : 3) + policies);

  const uint64_t size = op.operand(2).kind == Operand::Kind::kInteger ? op.operand(2).bits : 0;
  if (size != 4 && size != 8 && size != 16) op.refuse("it copies 4, 8 or 16 bytes");
  Value* whole = op.ir.getInt32(size);
  Value* available = partial ? available_bytes(op, whole) : whole;
  Site read{Site::Kind::kRead, Space::kGlobal, static_cast<uint8_t>(size)};
  const Site write{.kind = Site::Kind::kWrite, .space = Space::kShared, .bytes = read.bytes, .is_copy = true};
  if (check::Probes* probes = op.function.probes) {
    probes->offsets.describe(op.operand(1), read);
    const uint32_t site = probes->note(op, read);
    probes->note(op, write);
    Value* from = probes->address(op, op.operand(1), Space::kGlobal);
    probes->tell(check::start_copy,
                 {op.ir.getInt32(site), probes->address(op, op.operand(0), Space::kShared), from,
                  probes->offsets.exact_address(op, op.operand(1), Space::kGlobal, from), available});
    return;
  }
  Value* from =
      bounds::guarded_access(op, 1, read, op.ir.CreateBinaryIntrinsic(llvm::Intrinsic::umin, available, whole));
  op.call(size == 4   ? &copy_now<4>
          : size == 8 ? &copy_now<8>
                      : &copy_now<16>,
          {bounds::guarded_access(op, 0, write), from, available});
}

// Only the checker takes a copy to be in flight until it is waited for.
void step_group(Op& op, std::string_view step, bool is_bulk) {
  op.expect_operands(step == "wait_group" ? 1 : 0);
  Value* groups_left = step == "wait_group" ? op.read(0, ptx::kU32) : op.ir.getInt32(0);
  const bool only_reads = is_bulk && op.take("read");
  check::Probes* probes = op.function.probes;
  if (probes == nullptr) return;
  if (step != "wait_group") probes->tell(is_bulk ? check::commit_bulk : check::commit_copies);
  if (step == "commit_group") return;
  is_bulk ? probes->tell(check::await_bulk, {groups_left, op.ir.getInt1(only_reads)})
          : probes->tell(check::await_copies, {groups_left});
}

void copy_async(Op& op) {
  require(op, "async");
  if (op.take("mbarrier")) return arrive_after_copies(op);
  const bool is_bulk = op.take("bulk");
  if (const std::string_view step = op.take_any({"commit_group", "wait_group", "wait_all"}); !step.empty())
    return step_group(op, step, is_bulk);
  if (!is_bulk) return copy_by_thread(op);
  if (op.take("prefetch")) {
    // It only warms a cache, whatever else it says.
    while (!op.take_starting("").empty()) {
    }
    return;
  }
  const Reduction reduction = op.take("reduce") ? take_reduction(op) : Reduction::kNone;
  op.take("tensor") ? copy_tile(op, reduction) : copy_bulk(op, reduction);
}

}  // namespace

void add_copies(InstructionTable& table) { table["cp"] = copy_async; }

}  // namespace crosswarp::cpu
