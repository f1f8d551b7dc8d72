// tcgen05, for one block at a time and dense, unscaled products: what Triton's kernels use on Blackwell. Tensor memory
// is held to what has been allocated, but is not checked for races.
#include <algorithm>
#include <charconv>
#include <cstring>

#include "runtime/cpu/check/buffer.h"
#include "runtime/cpu/check/epoch.h"
#include "runtime/cpu/instructions/asynchronous/mbarrier.h"
#include "runtime/cpu/instructions/asynchronous/operands.h"
#include "runtime/cpu/instructions/collectives/collectives.h"
#include "runtime/cpu/translate/function.h"

namespace crosswarp::cpu {
namespace {

constexpr uint32_t kColumnsInUnit = 32;
constexpr size_t kMaxMoved = 128;  // Registers.

uint32_t units_of(uint32_t first_column, uint32_t columns) {
  const uint32_t first = first_column / kColumnsInUnit;
  return (2U << ((first_column + columns - 1) / kColumnsInUnit)) - (1U << first);
}

// An address has its lane in the upper half, and its column in the lower.
std::span<uint32_t> columns_at(Thread* thread, int32_t line, uint32_t address, uint32_t columns) {
  TensorMemory& memory = *thread->block->tensor_memory;
  const uint32_t column = address & 0xFFFF;
  if (address >> 16 >= TensorMemory::kLanes || column + columns > TensorMemory::kColumns ||
      (units_of(column, columns) & ~memory.allocated) != 0)
    fail_thread(thread, line, "used tensor memory that it has not allocated");
  return std::span(memory.lanes[address >> 16]).subspan(column, columns);
}

bool leads_warp(const Thread* thread) { return thread->linear() % kWarpSize == 0; }

void allocate_columns(Thread* thread, int32_t line, const Place* result, uint32_t columns) {
  if (!leads_warp(thread)) return;
  if (!std::has_single_bit(columns) || columns < kColumnsInUnit)
    fail_thread(thread, line, "asked for columns of tensor memory that are no power of two from 32");
  TensorMemory& memory = *thread->block->tensor_memory;
  uint32_t first = 0;
  while (first + columns <= TensorMemory::kColumns && (units_of(first, columns) & memory.allocated) != 0)
    first += columns;
  if (first + columns > TensorMemory::kColumns) fail_thread(thread, line, "asked for more tensor memory than is left");
  catching(thread, [&] {
    memory.lanes.resize(TensorMemory::kLanes);
    memory.allocated |= units_of(first, columns);
    for (auto& lane : memory.lanes) std::memset(&lane[first], check::kPoison, columns * sizeof(uint32_t));
    Port(thread, *result).write(0, std::as_bytes(std::span(&first, 1)), sizeof first);
  });
}

void free_columns(Thread* thread, int32_t line, uint32_t address, uint32_t columns) {
  if (!leads_warp(thread) || columns == 0) return;
  columns_at(thread, line, address, std::min(columns, 2 * TensorMemory::kColumns));
  thread->block->tensor_memory->allocated &= ~units_of(address & 0xFFFF, columns);
}

// Lanes by bits: how one register of each thread of a warp, or two or four, lie in tensor memory.
enum class Pattern : uint8_t { k32x32, k16x32Twice, k16x64, k16x128, k16x256 };

// `split` is how far the second half of the warp is from the first. Each column of a packed register holds half of it.
void move_registers(Thread* thread, int32_t line, Pattern pattern, uint32_t address, uint32_t split,
                    uint32_t* registers, uint32_t count, bool stores, bool is_packed) {
  const uint32_t t = thread->linear() % kWarpSize;
  for (uint32_t i = 0; i < count; ++i) {
    const std::array<std::pair<uint32_t, uint32_t>, 5> places{
        {{t, i},
         {t % 16, i},
         {(t / 4) + (t % 2 * 8), (t / 2 % 2) + (2 * i)},
         {(t / 4) + (i % 2 * 8), (t % 4) + (i / 2 * 4)},
         {(t / 4) + (i / 2 % 2 * 8), (t % 4 * 2) + (i % 2) + (i / 4 * 8)}}};
    const auto [lane, column] = places[static_cast<size_t>(pattern)];
    if (((address >> 16) + lane) / kWarpSize != thread->linear() % kWarpgroupSize / kWarpSize)
      fail_thread(thread, line, "used lanes of tensor memory that belong to another warp");
    const uint32_t width = is_packed ? 2 : 1;
    const std::span<uint32_t> words =
        columns_at(thread, line, address + (lane << 16) + (column * width) + (t / 16 * split), width);
    if (!stores) {
      registers[i] = is_packed ? (words[0] & 0xFFFF) | (words[1] << 16) : words[0];
    } else {
      words.back() = registers[i] >> 16;
      words.front() = is_packed ? registers[i] & 0xFFFF : registers[i];
    }
  }
}

enum class Family : uint8_t { kHalves, kTf32, kSmallFloats, kBytes };

uint32_t product_queue(const Thread* thread) { return check::kFirstWarpgroup + (thread->linear() / kWarpgroupSize); }

// `form` is the instruction descriptor, whose fields the PTX ISA lists. `a` is a descriptor, or an address in tensor
// memory.
void multiply_into(Thread* thread, int32_t line, const Place* site, Family family, uint32_t sums_at, uint64_t a,
                   bool is_a_shared, uint64_t b, uint32_t form, bool accumulates) {
  const auto field = [&](unsigned first, unsigned bits) { return form >> first & ((1U << bits) - 1); };
  const size_t rows = size_t{16} * field(24, 5);
  const size_t columns = size_t{8} * field(17, 6);
  const bool has_known_types = family == Family::kTf32 || (field(7, 3) < 2 && field(10, 3) < 2);
  const bool has_known_swizzles = (b >> 61) % 2 == 0 && (!is_a_shared || (a >> 61) % 2 == 0);
  if (field(2, 1) != 0 || field(4, 2) > 2 || !has_known_types || !has_known_swizzles || (rows != 64 && rows != 128) ||
      columns == 0 || columns > kMaxColumns)
    fail_thread(thread, line, "gave tcgen05.mma a descriptor that the CPU device does not support");
  using enum Element;
  constexpr std::array<std::array<Element, 2>, 4> kFactors{{{kF16, kBF16}, {kTf32, kTf32}, {kE4M3, kE5M2}, {kU8, kS8}}};
  const auto& factors = kFactors[static_cast<size_t>(family)];
  const Summing summing{factors[field(7, 1)],         factors[field(10, 1)], std::array{kF16, kF32, kS32}[field(4, 2)],
                        field(13, 1) != field(14, 1), field(3, 1) != 0,      accumulates};
  const auto matrix = [](uint64_t descriptor, bool is_transposed) {
    return SharedMatrix(descriptor, -(descriptor >> 62) & 3, is_transposed);
  };
  catching(thread, [&] {
    Port shared(thread, moved_to(thread, *site, reinterpret_cast<uint64_t>(thread->block->shared)),
                product_queue(thread));
    std::array<FactorRow, kMaxColumns> b_rows;
    matrix(b, field(16, 1) != 0).read(shared, summing.b, 0, std::span(b_rows).first(columns));
    constexpr size_t kBand = 16;
    std::array<FactorRow, kBand> a_rows;
    std::array<SumRow, kBand> sums;
    for (size_t first = 0; first < rows; first += kBand) {
      // Of 64 rows, each quarter of the lanes has 16.
      const auto in_row = [&](uint32_t address, size_t row, size_t count) {
        return columns_at(thread, line, address + (((first * TensorMemory::kLanes / rows) + row) << 16), count);
      };
      if (is_a_shared) matrix(a, field(15, 1) != 0).read(shared, summing.a, first, a_rows);
      for (size_t row = 0; row < kBand; ++row) {
        if (!is_a_shared) std::memcpy(&a_rows[row], in_row(a, row, sizeof(FactorRow) / 4).data(), sizeof(FactorRow));
        std::ranges::copy(in_row(sums_at, row, columns), sums[row].begin());
      }
      add_products(summing, a_rows, std::span(b_rows).first(columns), sums);
      for (size_t row = 0; row < kBand; ++row)
        std::copy_n(sums[row].begin(), columns, in_row(sums_at, row, columns).begin());
    }
  });
}

// Without a state space, a GPU takes a shared address as well as a generic one.
void commit_to(Thread* thread, int32_t line, const Place* place, uint64_t shared_base) {
  const Place barrier = place->address >> 32 == 0 ? moved_to(thread, *place, shared_base + place->address) : *place;
  catching(thread, [&] { Mbarrier(thread, line, barrier, product_queue(thread)).arrive(1); });
}

// ---- Translation ----

Value* tensor_address(Op& op, size_t index) {
  const Operand& written = op.operand(index);
  if (written.kind != Operand::Kind::kAddress || written.items.size() != 1) op.refuse("an operand is no address");
  return op.read(written.items[0], ptx::kU32);
}

void move_tensor(Op& op, bool stores) {
  using enum Pattern;
  const auto pattern = op.take_choice<Pattern>(
      {{"32x32b", k32x32}, {"16x32bx2", k16x32Twice}, {"16x64b", k16x64}, {"16x128b", k16x128}, {"16x256b", k16x256}});
  const std::string_view repeats = op.take_starting("x");
  size_t count = 0;
  if (!repeats.empty()) std::from_chars(&repeats[0] + 1, std::to_address(repeats.end()), count);
  if (!pattern || count == 0 || count > kMaxMoved) op.refuse();
  count *= pattern == k16x256 ? 4 : pattern == k16x128 ? 2 : 1;
  if (count > kMaxMoved) op.refuse();
  require(op, "b32");
  const bool is_split = pattern == k16x32Twice;
  op.expect_operands(is_split ? 3 : 2);
  Value* registers = op.function.scratchpad(kMaxMoved * sizeof(uint32_t));
  if (stores) spill(op, op.operand_count() - 1, ptx::kB32, count, registers);
  call_waiting(op, move_registers,
               {op.ir.getInt8(static_cast<uint8_t>(*pattern)), tensor_address(op, stores ? 0 : 1),
                is_split ? op.read(stores ? 1 : 2, ptx::kU32) : op.ir.getInt32(0), registers, op.ir.getInt32(count),
                op.ir.getInt1(stores), op.ir.getInt1(op.take(stores ? "unpack::16b" : "pack::16b"))});
  if (!stores) reload(op, ptx::kB32, count, count, registers);
}

void issue_into_tensor_memory(Op& op, Value* place) {
  using enum Family;
  const auto family = op.take_choice<Family>(
      {{"kind::f16", kHalves}, {"kind::tf32", kTf32}, {"kind::f8f6f4", kSmallFloats}, {"kind::i8", kBytes}});
  if (!family) op.refuse();
  // CUTLASS writes a mask of lanes to leave out, and leaves out none.
  const bool has_mask = op.operand_count() > 5 && op.operand(4).kind == Operand::Kind::kVector;
  op.expect_operands(has_mask ? 6 : 5);
  Value* form = op.read(3, ptx::kB32);
  if (has_mask)
    form = op.ir.CreateSelect(op.ir.CreateIsNull(op.read(4, {Type::Kind::kBits, 128})), form, op.ir.getInt32(0));
  const bool is_a_shared = op.operand(1).kind != Operand::Kind::kAddress;
  store_site(op, place, {check::Site::Kind::kRead, Space::kShared, 16});
  call_waiting(op, multiply_into,
               {place, op.ir.getInt8(static_cast<uint8_t>(*family)), tensor_address(op, 0),
                is_a_shared ? op.read(1, ptx::kB64) : tensor_address(op, 1), op.ir.getInt1(is_a_shared),
                op.read(2, ptx::kB64), form, op.read(has_mask ? 5 : 4, ptx::kPred)});
}

void tcgen05(Op& op) {
  op.take("cta_group::1");
  const bool is_of_warp = op.take("sync") && op.take("aligned");
  const std::string_view kind =
      op.take_any({"alloc", "dealloc", "ld", "st", "mma", "commit", "relinquish_alloc_permit", "wait::ld", "wait::st",
                   "fence::before_thread_sync", "fence::after_thread_sync"});
  if (kind.empty()) op.refuse();
  if (kind == "ld" || kind == "st") return move_tensor(op, kind == "st");
  Value* place = op.function.scratchpad(sizeof(Place));
  if (kind == "mma") return issue_into_tensor_memory(op, place);
  op.take_any({"b32", "b64"});
  op.expect_operands(kind == "commit" ? 1 : kind == "alloc" || kind == "dealloc" ? 2 : 0);
  if (kind == "commit") {
    require(op, "mbarrier::arrive::one");
    store_place(op, place, op.operand(0), mbarrier_site(take_shared_or_generic(op)));
    call_waiting(op, commit_to, {place, op.function.base_of(Space::kShared)});
  }
  if (kind == "alloc") {
    store_place(op, place, op.operand(0), {check::Site::Kind::kWrite, take_shared_or_generic(op), 4});
    call_waiting(op, allocate_columns, {place, op.read(1, ptx::kU32)});
  }
  if (is_of_warp) synchronize_whole_warp(op);
  if (kind == "dealloc") call_waiting(op, free_columns, {op.read(0, ptx::kU32), op.read(1, ptx::kU32)});
}

}  // namespace

void add_tensor_memory(InstructionTable& table) { table["tcgen05"] = tcgen05; }

}  // namespace crosswarp::cpu
