// shfl, vote, match, redux, elect and activemask.
#include <algorithm>
#include <functional>

#include "runtime/cpu/bounds/intrinsics.h"
#include "runtime/cpu/engine/waiting.h"
#include "runtime/cpu/instructions/collectives/collectives.h"

namespace crosswarp::cpu {
namespace {

using Combine = decltype(WarpOperation::combine);

// For an instruction that gives d|p, the low word of the result is d, and this bit is p.
constexpr uint64_t kPredicateBit = uint64_t{1} << 32;

template <Combine combine>
uint64_t exchange(Thread* thread, int32_t line, uint32_t mask, uint64_t value, uint64_t extra) {
  return meet(thread, line, {.combine = combine, .mask = mask, .value = value, .extra = extra, .only_exchanges = true});
}

using Exchange = uint64_t (*)(Thread*, int32_t, uint32_t, uint64_t, uint64_t);

void give_all(Lane* lanes, uint32_t present, uint64_t result) {
  for_each_bit(present, [&](uint32_t lane) { lanes[lane].result = result; });
}

uint32_t lanes_holding(const Lane* lanes, uint32_t present, uint64_t value) {
  uint32_t holding = 0;
  for_each_bit(present, [&](uint32_t lane) { holding |= uint32_t{lanes[lane].operation.value == value} << lane; });
  return holding;
}

enum class Shuffle : uint8_t { kUp, kDown, kButterfly, kIndex };

// `extra` has operand b in its low word and c in its high.
template <Shuffle mode>
void shuffle_lanes(Lane* lanes, uint32_t present) {
  for_each_bit(present, [&](uint32_t index) {
    const uint64_t extra = lanes[index].operation.extra;
    const int lane = static_cast<int>(index);
    const int b = static_cast<int>(extra & 31);
    const int clamp = static_cast<int>(extra >> 32 & 31);
    const int segment = static_cast<int>(extra >> 40 & 31);
    const int bound = (lane & segment) | (clamp & ~segment);
    const int wanted = mode == Shuffle::kUp          ? lane - b
                       : mode == Shuffle::kDown      ? lane + b
                       : mode == Shuffle::kButterfly ? lane ^ b
                                                     : (lane & segment) | (b & ~segment);
    const bool in_range = mode == Shuffle::kUp ? wanted >= bound : wanted <= bound;
    const int source = in_range ? wanted : lane;
    // What an absent lane gives is undefined, but kernels often fetch it and throw it away.
    const bool is_there = (present >> source & 1) != 0;
    if (!is_there) lanes[index].operation.missed = 1U << source;
    const uint64_t value = is_there ? lanes[source].operation.value : 0;
    lanes[index].result = value | (in_range ? kPredicateBit : 0);
  });
}

void vote_all(Lane* lanes, uint32_t present) { give_all(lanes, present, lanes_holding(lanes, present, 0) == 0); }
void vote_any(Lane* lanes, uint32_t present) { give_all(lanes, present, lanes_holding(lanes, present, 1) != 0); }
void vote_ballot(Lane* lanes, uint32_t present) { give_all(lanes, present, lanes_holding(lanes, present, 1)); }

bool all_equal(const Lane* lanes, uint32_t present) {
  return lanes_holding(lanes, present, lanes[std::countr_zero(present)].operation.value) == present;
}

void vote_uniform(Lane* lanes, uint32_t present) { give_all(lanes, present, all_equal(lanes, present)); }

void match_all(Lane* lanes, uint32_t present) {
  give_all(lanes, present, all_equal(lanes, present) ? present | kPredicateBit : 0);
}

void match_any(Lane* lanes, uint32_t present) {
  while (present != 0) {
    const uint32_t same = lanes_holding(lanes, present, lanes[std::countr_zero(present)].operation.value);
    give_all(lanes, same, same);
    present &= ~same;
  }
}

// The ISA lets any lane be chosen, and a GPU chooses the first.
void elect_lane(Lane* lanes, uint32_t present) {
  give_all(lanes, present, std::countr_zero(present));
  lanes[std::countr_zero(present)].result |= kPredicateBit;
}

template <class T, class Fold>
void reduce_lanes(Lane* lanes, uint32_t present) {
  auto total = static_cast<T>(lanes[std::countr_zero(present)].operation.value);
  for_each_bit(present & (present - 1),
               [&](uint32_t lane) { total = Fold{}(total, static_cast<T>(lanes[lane].operation.value)); });
  give_all(lanes, present, static_cast<uint32_t>(total));
}

template <class T, class Fold>
constexpr Exchange kReduce = exchange<reduce_lanes<T, Fold>>;

struct Least {
  auto operator()(auto a, auto b) const { return std::min(a, b); }
};

struct Greatest {
  auto operator()(auto a, auto b) const { return std::max(a, b); }
};

// ---- Translation ----

// Takes the first modifier of `choices` that is written.
Exchange choose(Op& op, std::initializer_list<std::pair<std::string_view, Exchange>> choices) {
  if (const auto choice = op.take_choice<Exchange>(choices)) return *choice;
  op.refuse("its mode is missing, or does not suit its type");
}

Value* widened(Op& op, size_t index, Type type) { return op.ir.CreateZExt(op.read(index, type), op.ir.getInt64Ty()); }

// The mask comes after the other `operands`. Older forms have no .sync and no mask, and act on the converged lanes.
Value* take_mask(Op& op, size_t operands) {
  const bool named = op.take("sync");
  op.expect_operands(operands + (named ? 1 : 0));
  return named ? op.read(operands, ptx::kB32) : call_waiting(op, converge, {});
}

void write_result(Op& op, Value* result, Type type) {
  const Operand& target = op.operand(0);
  const bool paired = target.kind == Operand::Kind::kPair;
  op.write(paired ? target.items[0] : target, op.ir.CreateTrunc(result, op.type_of(type)), type);
  if (paired) op.write(target.items[1], op.ir.CreateIsNotNull(op.ir.CreateAnd(result, kPredicateBit)), ptx::kPred);
}

void shuffle(Op& op) {
  const Exchange mode = choose(op, {{"up", exchange<shuffle_lanes<Shuffle::kUp>>},
                                    {"down", exchange<shuffle_lanes<Shuffle::kDown>>},
                                    {"bfly", exchange<shuffle_lanes<Shuffle::kButterfly>>},
                                    {"idx", exchange<shuffle_lanes<Shuffle::kIndex>>}});
  require(op, "b32");
  Value* mask = take_mask(op, 4);
  Value* extra = op.ir.CreateOr(widened(op, 2, ptx::kB32), op.ir.CreateShl(widened(op, 3, ptx::kB32), 32));
  auto* call = llvm::cast<llvm::CallInst>(call_waiting(op, mode, {mask, widened(op, 1, ptx::kB32), extra}));
  call->addFnAttr(llvm::Attribute::get(call->getContext(), bounds::kShuffleAttribute));
  write_result(op, call, ptx::kB32);
}

// For the instructions of the form `d, a, mask`.
void exchange_one(Op& op, Exchange mode, Type from, Type to) {
  Value* mask = take_mask(op, 2);
  write_result(op, call_waiting(op, mode, {mask, widened(op, 1, from), op.ir.getInt64(0)}), to);
}

void vote(Op& op) {
  if (op.take("b32")) return exchange_one(op, choose(op, {{"ballot", exchange<vote_ballot>}}), ptx::kPred, ptx::kB32);
  require(op, "pred");
  const Exchange mode =
      choose(op, {{"all", exchange<vote_all>}, {"any", exchange<vote_any>}, {"uni", exchange<vote_uniform>}});
  exchange_one(op, mode, ptx::kPred, ptx::kPred);
}

void match(Op& op) {
  const Type type = op.take_type();
  if (type != ptx::kB32 && type != ptx::kB64) op.refuse("it needs .b32 or .b64");
  exchange_one(op, choose(op, {{"any", exchange<match_any>}, {"all", exchange<match_all>}}), type, ptx::kB32);
}

template <class T>
Exchange choose_arithmetic(Op& op) {
  return choose(op,
                {{"add", kReduce<uint32_t, std::plus<>>}, {"min", kReduce<T, Least>}, {"max", kReduce<T, Greatest>}});
}

Exchange choose_reduction(Op& op) {
  if (op.take("s32")) return choose_arithmetic<int32_t>(op);
  if (op.take("u32")) return choose_arithmetic<uint32_t>(op);
  require(op, "b32");
  return choose(op, {{"and", kReduce<uint32_t, std::bit_and<>>},
                     {"or", kReduce<uint32_t, std::bit_or<>>},
                     {"xor", kReduce<uint32_t, std::bit_xor<>>}});
}

// As integers, with the magnitudes of negative numbers reversed, floats are in order.
void reduce_floats(Op& op) {
  llvm::IRBuilder<>& ir = op.ir;
  const auto in_order = [&](Value* bits) { return ir.CreateXor(bits, ir.CreateLShr(ir.CreateAShr(bits, 31), 1)); };
  const bool is_max = op.take_either("max", "min");
  const bool is_nan_last = is_max == op.take("NaN");
  Value* mask = take_mask(op, 2);
  Value* bits = ir.CreateAnd(op.read(1, ptx::kB32), op.take("abs") ? INT32_MAX : UINT32_MAX);
  Value* nan = ir.getInt32(is_nan_last ? INT32_MAX : INT32_MIN);
  Value* key =
      ir.CreateSelect(ir.CreateICmpUGT(ir.CreateAnd(bits, INT32_MAX), ir.getInt32(0x7F800000)), nan, in_order(bits));
  Value* best = ir.CreateTrunc(
      call_waiting(op, is_max ? kReduce<int32_t, Greatest> : kReduce<int32_t, Least>, {mask, key, ir.getInt64(0)}),
      ir.getInt32Ty());
  op.write(0, ir.CreateSelect(ir.CreateICmpEQ(best, nan), ir.getInt32(INT32_MAX), in_order(best)), ptx::kB32);
}

void reduce(Op& op) {
  op.take("f32") ? reduce_floats(op) : exchange_one(op, choose_reduction(op), ptx::kB32, ptx::kB32);
}

void elect(Op& op) {
  write_result(op, call_waiting(op, exchange<elect_lane>, {take_mask(op, 1), op.ir.getInt64(0), op.ir.getInt64(0)}),
               ptx::kB32);
}

void active_mask(Op& op) {
  require(op, "b32");
  op.expect_operands(1);
  write_result(op, call_waiting(op, converge, {}), ptx::kB32);
}

}  // namespace

void add_warp_operations(InstructionTable& table) {
  table.insert({{"shfl", shuffle},
                {"vote", vote},
                {"match", match},
                {"redux", reduce},
                {"elect", elect},
                {"activemask", active_mask}});
}

}  // namespace crosswarp::cpu
