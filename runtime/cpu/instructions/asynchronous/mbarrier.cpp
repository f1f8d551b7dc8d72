#include "runtime/cpu/instructions/asynchronous/mbarrier.h"

#include <bit>

#include "runtime/cpu/check/block_checker.h"
#include "runtime/cpu/check/probes.h"
#include "runtime/cpu/engine/waiting.h"
#include "runtime/cpu/instructions/collectives/collectives.h"

namespace crosswarp::cpu {
namespace {

using check::Site;

constexpr uint32_t kMaxCount = (1 << 20) - 1;
constexpr unsigned kParityBit = 63;

// A count of 0 invalidates it.
void set_barrier(Thread* thread, const Place& place, uint32_t count) {
  const Mbarrier::State state{.pending = count, .expected = count, .mark = count != 0 ? 1U : 0U};
  catching(thread, [&] {
    Port(thread, place).write(0, std::as_bytes(std::span(&state, 1)), sizeof state);
    if (check::ThreadState* checked = checked_state(thread)) checked->block->initialised(place.address);
  });
}

void initialise_barrier(Thread* thread, int32_t line, const Place* place, uint32_t count) {
  if (count == 0 || count > kMaxCount) fail_thread(thread, line, "gave an mbarrier a count outside 1 to 1048575");
  set_barrier(thread, *place, count);
}

void invalidate_barrier(Thread* thread, const Place* place) { set_barrier(thread, *place, 0); }

uint64_t count_arrival(Thread* thread, int32_t line, const Place* place, uint32_t count, uint32_t bytes, bool drops,
                       bool may_complete) {
  return catching(thread, [&] {
    Mbarrier barrier(thread, line, *place);
    if (bytes != 0) barrier.expect(bytes);
    return barrier.arrive(count, drops, may_complete);
  });
}

void count_bytes(Thread* thread, int32_t line, const Place* place, uint32_t bytes, bool expects) {
  catching(thread, [&] {
    Mbarrier barrier(thread, line, *place);
    expects ? barrier.expect(bytes) : barrier.complete(bytes);
  });
}

bool has_completed(Thread* thread, int32_t line, const Place* place, uint32_t parity) {
  return catching(thread, [&] { return Mbarrier(thread, line, *place).test(parity); });
}

// ---- Translation ----

Value* barrier_place(Op& op, size_t index, Space space, Site::Kind kind = Site::Kind::kReduce) {
  Value* place = op.function.scratchpad(sizeof(Place));
  store_place(op, place, op.operand(index), mbarrier_site(space, kind));
  return place;
}

void arrive_on(Op& op, Space space, bool drops) {
  const bool may_complete = !op.take("noComplete");
  const bool expects = op.take("expect_tx");
  const bool has_number = expects || !may_complete || op.operand_count() > 2;
  op.expect_operands(has_number ? 3 : 2);
  Value* count = has_number && !expects ? op.read(2, ptx::kU32) : op.ir.getInt32(1);
  Value* bytes = expects ? op.read(2, ptx::kU32) : op.ir.getInt32(0);
  op.write(0,
           call_waiting(op, count_arrival,
                        {barrier_place(op, 1, space), count, bytes, op.ir.getInt1(drops), op.ir.getInt1(may_complete)}),
           ptx::kB64);
}

// try_wait may be given a time for which to wait, which is only a hint.
void test_wait(Op& op, Space space, bool may_hint) {
  op.expect_operands(may_hint && op.operand_count() > 3 ? 4 : 3);
  Value* parity = op.take("parity") ? op.read(2, ptx::kU32) : op.ir.CreateLShr(op.read(2, ptx::kB64), kParityBit);
  op.write(0, call_waiting(op, has_completed, {barrier_place(op, 1, space, Site::Kind::kRead), parity}), ptx::kPred);
}

void mbarrier(Op& op) {
  require(op, "b64");
  // To the checker, every arrival releases and every wait acquires, for the whole cluster.
  op.take_any({"release", "acquire", "relaxed"});
  op.take_any({"cta", "cluster"});
  const Space space = take_shared_or_generic(op);
  if (const std::string_view kind = op.take_any({"arrive", "arrive_drop"}); !kind.empty())
    return arrive_on(op, space, kind == "arrive_drop");
  const std::string_view kind =
      op.take_any({"init", "inval", "pending_count", "test_wait", "try_wait", "expect_tx", "complete_tx"});
  if (kind.empty()) op.refuse();
  if (kind.ends_with("wait")) return test_wait(op, space, kind == "try_wait");
  op.expect_operands(kind == "inval" ? 1 : 2);
  if (kind == "init") {
    call_waiting(op, initialise_barrier, {barrier_place(op, 0, space, Site::Kind::kWrite), op.read(1, ptx::kU32)});
  } else if (kind == "inval") {
    // It races with no other use: one lane of a warp ends a cuda::pipeline for all, after only a `match`.
    op.call(invalidate_barrier, {op.thread(), barrier_place(op, 0, space)});
  } else if (kind == "pending_count") {
    op.write(0, op.ir.CreateAnd(op.read(1, ptx::kU32), kMaxCount), ptx::kU32);
  } else {
    call_waiting(op, count_bytes,
                 {barrier_place(op, 0, space), op.read(1, ptx::kU32), op.ir.getInt1(kind == "expect_tx")});
  }
}

}  // namespace

Mbarrier::Mbarrier(Thread* thread, int32_t line, const Place& place, uint32_t queue)
    : thread_(thread),
      line_(line),
      place_(place),
      queue_(queue),
      checked_(checked_state(thread)),
      state_(reinterpret_cast<State*>(Port(thread, place, queue).reach(0, sizeof(State), sizeof(State)))) {
  if (state_ != nullptr && state_->mark != 1) fail_thread(thread, line, "used an mbarrier that is not initialised");
}

uint64_t Mbarrier::arrive(uint32_t count, bool drops, bool may_complete) {
  if (state_ == nullptr) return 0;
  if (count > state_->pending) {
    if (checked_ != nullptr) checked_->block->overran(place_.address);
    fail_thread(thread_, line_, "made more arrivals than its mbarrier expects");
  }
  if (!may_complete && count == state_->pending)
    fail_thread(thread_, line_, "completed an mbarrier's phase with .noComplete");
  const auto before = std::bit_cast<uint64_t>(*state_);
  if (drops) state_->expected -= count;
  state_->pending -= count;
  if (checked_ != nullptr)
    queue_ != 0 ? checked_->block->signalled(queue_, place_.address, 0, line_)
                : checked_->block->arrived_on(*checked_, place_.address);
  finish_phase();
  return before;
}

void Mbarrier::expect(uint32_t bytes) {
  if (state_ == nullptr) return;
  if (checked_ != nullptr) checked_->block->expected_on(place_.address, bytes, line_);
  add_bytes(bytes);
}

void Mbarrier::complete(uint32_t bytes) {
  if (state_ == nullptr) return;
  if (checked_ != nullptr)
    checked_->block->signalled(queue_ != 0 ? queue_ : checked_->index, place_.address, bytes, line_);
  add_bytes(-int64_t{bytes});
}

void Mbarrier::add_bytes(int64_t bytes) {
  if (std::abs(state_->bytes + bytes) > kMaxCount)
    fail_thread(thread_, line_, "took an mbarrier's transaction count past 1048575 bytes");
  state_->bytes += bytes;
  finish_phase();
}

void Mbarrier::finish_phase() {
  if (state_->pending != 0 || state_->bytes != 0) return;
  state_->pending = state_->expected;
  state_->parity ^= 1;
  if (checked_ != nullptr) checked_->block->completed(place_.address);
}

bool Mbarrier::test(uint32_t parity) {
  if (state_ == nullptr) return true;
  const auto has_passed = [&] {
    const bool is_over = state_->parity != (parity & 1);
    if (checked_ != nullptr) checked_->block->tested(*checked_, place_.site, place_.address, is_over);
    return is_over;
  };
  if (has_passed()) return true;
  yield(thread_);
  return has_passed();
}

uint32_t queue_of(const Thread* thread, uint64_t address) {
  return thread->block->checker != nullptr ? thread->block->checker->signaller_of(address) : 0;
}

Site mbarrier_site(Space space, Site::Kind kind) {
  return {.kind = kind,
          .space = space,
          .bytes = sizeof(Mbarrier::State),
          .scope = kind == Site::Kind::kWrite ? check::Scope::kNone : check::Scope::kDevice,
          .is_of_mbarrier = true};
}

// Without .noinc it adds a pending arrival and then makes it, which leaves the count as it was.
void arrive_after_copies(Op& op) {
  require(op, "arrive");
  require(op, "b64");
  op.expect_operands(1);
  if (op.function.probes != nullptr) op.function.probes->tell(check::land_copies);
  call_waiting(op, count_arrival,
               {barrier_place(op, 0, take_shared_or_generic(op)), op.ir.getInt32(op.take("noinc") ? 1 : 0),
                op.ir.getInt32(0), op.ir.getFalse(), op.ir.getTrue()});
}

void add_mbarriers(InstructionTable& table) { table["mbarrier"] = mbarrier; }

}  // namespace crosswarp::cpu
