// cp.async.bulk and cp.reduce.async.bulk on plain bytes, and st.async and red.async.
#include "runtime/cpu/instructions/asynchronous/bulk.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "abi/base/dtype.h"
#include "runtime/cpu/check/epoch.h"
#include "runtime/cpu/check/probes.h"
#include "runtime/cpu/engine/memory.h"
#include "runtime/cpu/engine/waiting.h"
#include "runtime/cpu/instructions/collectives/collectives.h"

namespace crosswarp::cpu {
namespace {

using Format = TensorMapFields::Type;

template <class T>
T combine_integers(Reduction reduction, T old, T given) {
  switch (reduction) {
    case Reduction::kMin: return std::min(old, given);
    case Reduction::kMax: return std::max(old, given);
    case Reduction::kInc: return old >= given ? 0 : old + 1;
    case Reduction::kDec: return old == 0 || old > given ? given : old - 1;
    case Reduction::kAnd: return old & given;
    case Reduction::kOr: return old | given;
    case Reduction::kXor: return old ^ given;
    default: return static_cast<std::make_unsigned_t<T>>(old) + static_cast<std::make_unsigned_t<T>>(given);
  }
}

// A double has over twice the precision of the narrower formats, so rounding twice changes nothing.
template <class Bits>
Bits combine_floats(Reduction reduction, DType dtype, bool flushes, Bits old, Bits given) {
  const auto flushed = [&](double x) { return flushes && std::abs(x) < 0x1p-126 ? std::copysign(0.0, x) : x; };
  const double a = flushed(decode_float(reinterpret_cast<const char*>(&old), dtype));
  const double b = flushed(decode_float(reinterpret_cast<const char*>(&given), dtype));
  // As in an atomic on global memory, a double's NaN is not quieted.
  if (dtype == DType::F64 && (std::isnan(a) || std::isnan(b))) return std::isnan(b) ? given : old;
  const bool is_less = a < b || (a == b && std::signbit(a));
  const double result = reduction == Reduction::kAdd ? flushed(a + b)
                        : std::isnan(b) || (!std::isnan(a) && is_less == (reduction == Reduction::kMin)) ? a
                                                                                                         : b;
  if (std::isnan(result) && dtype != DType::F64) return std::numeric_limits<std::make_signed_t<Bits>>::max();
  const std::optional<uint64_t> bits = encode_float(result, dtype);
  return static_cast<Bits>(bits ? *bits : encode_float(result * HUGE_VAL, dtype).value());
}

template <class T, class Combine>
void reduce_each(std::byte* to, std::span<const std::byte> from, Combine combine) {
  for (size_t at = 0; at < from.size(); at += sizeof(T)) {
    T given;
    std::memcpy(&given, &from[at], sizeof given);
    const std::atomic_ref<T> element(*reinterpret_cast<T*>(to + at));
    for (T old = element.load(); !element.compare_exchange_weak(old, combine(old, given));) {
    }
  }
}

void reduce_into(std::byte* to, std::span<const std::byte> from, Reduction reduction, Format type) {
  const auto integers = [&]<class T>(T old, T given) { return combine_integers(reduction, old, given); };
  const auto floats = [&](DType dtype) {
    return [=](auto old, auto given) { return combine_floats(reduction, dtype, type == Format::kF32Ftz, old, given); };
  };
  switch (type) {
    case Format::kU8: return reduce_each<uint8_t>(to, from, integers);
    case Format::kU16: return reduce_each<uint16_t>(to, from, integers);
    case Format::kU32: return reduce_each<uint32_t>(to, from, integers);
    case Format::kS32: return reduce_each<int32_t>(to, from, integers);
    case Format::kU64: return reduce_each<uint64_t>(to, from, integers);
    case Format::kS64: return reduce_each<int64_t>(to, from, integers);
    case Format::kF16: return reduce_each<uint16_t>(to, from, floats(DType::F16));
    case Format::kBF16: return reduce_each<uint16_t>(to, from, floats(DType::BF16));
    case Format::kF32:
    case Format::kF32Ftz: return reduce_each<uint32_t>(to, from, floats(DType::F32));
    case Format::kF64: return reduce_each<uint64_t>(to, from, floats(DType::F64));
  }
}

void move_bytes(Thread* thread, int32_t line, const BulkOperands* operands, bool signals, Reduction reduction,
                Format type) {
  if (operands->bytes % kChunk != 0) fail_thread(thread, line, "gave a bulk copy a size that is not a multiple of 16");
  for_each_destination(thread, line, *operands, signals, [&](Port& to, Port& from) {
    // No piece crosses a page, since the checker knows a table's memory by its pages.
    std::array<std::byte, kPageSize> buffer;
    for (uint64_t done = 0; done < operands->bytes;) {
      const auto rest_of_page = [&](const Port& port) {
        return kPageSize - ((port.address() + done) % kPageSize / kChunk * kChunk);
      };
      const std::span piece =
          std::span(buffer).first(std::min({operands->bytes - done, rest_of_page(to), rest_of_page(from)}));
      from.read(done, piece, kChunk);
      deliver(to, done, piece, kChunk, reduction, type);
      done += piece.size();
    }
    return operands->bytes;
  });
}

void send_value(Thread* thread, int32_t line, const BulkOperands* operands, Reduction reduction, Format type) {
  catching(thread, [&] {
    const uint32_t queue = queue_of(thread, operands->barrier.address);
    Port to(thread, operands->to, queue);
    deliver(to, 0, std::as_bytes(std::span(operands->value)).first(operands->bytes), operands->bytes, reduction, type);
    Mbarrier(thread, line, operands->barrier, queue).complete(operands->bytes);
  });
}

// ---- Translation ----

// Plain bytes need none. Unlike an atomic, a bulk addition keeps subnormal floats on a GPU.
Format take_format(Op& op, Reduction reduction) {
  if (reduction == Reduction::kNone) return Format::kU8;
  op.take("noftz");
  using enum TensorMapFields::Type;
  const std::optional<Format> format = op.take_choice<Format>({{"f16", kF16},
                                                               {"bf16", kBF16},
                                                               {"f32", kF32},
                                                               {"f64", kF64},
                                                               {"b32", kU32},
                                                               {"u32", kU32},
                                                               {"s32", kS32},
                                                               {"b64", kU64},
                                                               {"u64", kU64},
                                                               {"s64", kS64}});
  if (!format) op.refuse("it needs a type");
  return *format;
}

template <class Enum>
Value* byte_of(Op& op, Enum value) {
  return op.ir.getInt8(static_cast<uint8_t>(value));
}

}  // namespace

Reduction take_reduction(Op& op) {
  using enum Reduction;
  const auto reduction = op.take_choice<Reduction>({{"add", kAdd},
                                                    {"min", kMin},
                                                    {"max", kMax},
                                                    {"inc", kInc},
                                                    {"dec", kDec},
                                                    {"and", kAnd},
                                                    {"or", kOr},
                                                    {"xor", kXor}});
  if (!reduction) op.refuse("it names no operation");
  return *reduction;
}

uint64_t size_of(Format type) { return std::array{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2}.at(static_cast<size_t>(type)); }

void deliver(Port& to, uint64_t offset, std::span<const std::byte> bytes, uint64_t alignment, Reduction reduction,
             Format type) {
  if (reduction == Reduction::kNone) return to.write(offset, bytes, alignment);
  if (std::byte* memory = to.reach(offset, bytes.size(), alignment)) reduce_into(memory, bytes, reduction, type);
}

void for_each_destination(Thread* thread, int32_t line, const BulkOperands& operands, bool signals,
                          llvm::function_ref<uint32_t(Port& to, Port& from)> move) {
  const Block& block = *thread->block;
  if (operands.ranks >> block.grid.blocks_in_cluster() != 0)
    fail_thread(thread, line, "sent a multicast to a block that is not in its cluster");
  const auto signal = [&](const Place& destination, const Place& barrier) {
    const uint32_t queue = queue_of(thread, barrier.address);
    Port to(thread, destination, queue);
    Port from(thread, operands.from, queue);
    const uint32_t bytes = move(to, from);
    Mbarrier(thread, line, barrier, queue).complete(bytes);
  };
  catching(thread, [&] {
    if (!signals) {
      Port to(thread, operands.to, check::kFirstBulkWriter + thread->linear());
      Port from(thread, operands.from, check::kFirstBulkReader + thread->linear());
      move(to, from);
    } else if (operands.ranks == 0) {
      signal(operands.to, operands.barrier);
    }
    for_each_bit(operands.ranks, [&](uint32_t rank) {
      const auto in_block = [&](const Place& place) {
        return moved_to(thread, place, in_rank(block, place.address, rank));
      };
      signal(in_block(operands.to), in_block(operands.barrier));
    });
  });
}

bool store_completion(Op& op, Value* operands, size_t next) {
  const bool signals = op.take_either("mbarrier::complete_tx::bytes", "bulk_group");
  if (signals)
    store_place(op, offset_pointer(op.ir, operands, offsetof(BulkOperands, barrier)), op.operand(next++),
                mbarrier_site(Space::kShared));
  Value* ranks = signals && op.take("multicast::cluster")
                     ? op.ir.CreateZExt(op.read(next++, ptx::kB16), op.ir.getInt32Ty())
                     : op.ir.getInt32(0);
  op.ir.CreateStore(ranks, offset_pointer(op.ir, operands, offsetof(BulkOperands, ranks)));
  op.expect_operands(next + (op.take("L2::cache_hint") ? 1 : 0));
  return signals;
}

check::Site delivery_site(Space space, Reduction reduction) {
  if (reduction == Reduction::kNone) return {check::Site::Kind::kWrite, space, kChunk};
  return {check::Site::Kind::kReduce, space, kChunk, check::Scope::kDevice};
}

void copy_bulk(Op& op, Reduction reduction) {
  const Space to = op.take_space();
  const Space from = op.take_space();
  if (to != Space::kShared && (to != Space::kGlobal || from != Space::kShared))
    op.refuse("it cannot copy between those spaces");
  Value* operands = op.function.scratchpad(sizeof(BulkOperands));
  const auto field = [&](size_t offset) { return offset_pointer(op.ir, operands, offset); };
  store_place(op, field(offsetof(BulkOperands, to)), op.operand(0), delivery_site(to, reduction));
  store_place(op, field(offsetof(BulkOperands, from)), op.operand(1), {check::Site::Kind::kRead, from, kChunk});
  op.ir.CreateStore(op.read(2, ptx::kU32), field(offsetof(BulkOperands, bytes)));
  const bool signals = store_completion(op, operands, 3);
  call_waiting(op, move_bytes,
               {operands, op.ir.getInt1(signals), byte_of(op, reduction), byte_of(op, take_format(op, reduction))});
}

void store_async(Op& op) {
  const Reduction reduction = op.opcode() == "red" ? take_reduction(op) : Reduction::kNone;
  op.take_any({"weak", "relaxed"});
  op.take("cluster");
  require(op, "mbarrier::complete_tx::bytes");
  op.expect_operands(3);
  const Space space = take_shared_or_generic(op);
  const size_t count = take_vector(op);
  const Type type = reduction == Reduction::kNone ? op.take_type() : op.peek_type();
  if (count * type.bytes() > sizeof(BulkOperands::value)) op.refuse("it stores at most 16 bytes");
  Value* operands = op.function.scratchpad(sizeof(BulkOperands));
  const auto field = [&](size_t offset) { return offset_pointer(op.ir, operands, offset); };
  store_place(op, field(offsetof(BulkOperands, to)), op.operand(0), delivery_site(space, reduction));
  store_place(op, field(offsetof(BulkOperands, barrier)), op.operand(2), mbarrier_site(space));
  op.ir.CreateStore(op.ir.getInt32(count * type.bytes()), field(offsetof(BulkOperands, bytes)));
  size_t offset = offsetof(BulkOperands, value);
  for (Value* value : op.read_each(1, type, count))
    op.ir.CreateAlignedStore(value, field(std::exchange(offset, offset + type.bytes())), llvm::Align(1));
  call_waiting(op, send_value, {operands, byte_of(op, reduction), byte_of(op, take_format(op, reduction))});
}

}  // namespace crosswarp::cpu
