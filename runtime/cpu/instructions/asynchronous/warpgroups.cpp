// wgmma and setmaxnreg. Each warp makes its own 16 rows of a product as it issues it. The four wait for each other only
// in wgmma.wait_group, after which any of them may let the factors be overwritten.
#include <algorithm>
#include <charconv>
#include <cstring>

#include "abi/base/format.h"
#include "runtime/cpu/check/epoch.h"
#include "runtime/cpu/check/probes.h"
#include "runtime/cpu/instructions/asynchronous/operands.h"
#include "runtime/cpu/instructions/collectives/collectives.h"
#include "runtime/cpu/instructions/collectives/whole_warp.h"

namespace crosswarp::cpu {
namespace {

constexpr size_t kRowsOfWarp = 16;

// Compiled code passes it as one integer.
struct WideProduct {
  uint8_t column_tiles;
  Element a, b, sum;
  bool has_a_in_registers : 1;
  bool transposes_a : 1;
  bool transposes_b : 1;
  bool negates : 1;
  bool saturates : 1;
  uint8_t unused : 3;
  std::array<uint8_t, 3> padding;
};

// Of one lane.
struct WideOperands {
  Place shared;
  uint64_t a_descriptor;
  uint64_t b_descriptor;
  uint32_t accumulates;
  std::array<uint32_t, 4> a;
  std::array<uint32_t, kMaxColumns / 2> d;
};

SharedMatrix matrix_of(uint64_t descriptor, bool is_transposed) {
  return {descriptor, static_cast<unsigned>(-(descriptor >> 62) & 3), is_transposed};
}

// Lane 4g + t has part t of rows g and g + 8: of each half of A, and of each tile of 8 columns of D.
void combine_wide_product(Lane* lanes) {
  const auto form = std::bit_cast<WideProduct>(lanes->operation.form);
  const auto& first = pointee_of<WideOperands>(*lanes);
  const size_t columns = size_t{8} * form.column_tiles;
  std::array<FactorRow, kRowsOfWarp> a;
  std::array<FactorRow, kMaxColumns> b;
  catching(lanes, [&] {
    const Place window = moved_to(lanes, first.shared, reinterpret_cast<uint64_t>(lanes->block->shared));
    Port shared(lanes, window, check::kFirstWarpgroup + (lanes->linear() / kWarpgroupSize));
    const size_t first_row = lanes->linear() % kWarpgroupSize / kWarpSize * kRowsOfWarp;
    if (!form.has_a_in_registers) matrix_of(first.a_descriptor, form.transposes_a).read(shared, form.a, first_row, a);
    matrix_of(first.b_descriptor, form.transposes_b).read(shared, form.b, 0, std::span(b).first(columns));
  });

  std::array<SumRow, kRowsOfWarp> sums;
  const size_t item = bits_of(form.sum) / 8;
  const auto for_each_sum = [&](auto visit) {
    for (size_t lane = 0; lane < kWarpSize; ++lane) {
      auto* own = reinterpret_cast<std::byte*>(pointee_of<WideOperands>(lanes[lane]).d.data());
      for (size_t i = 0; i < columns / 2; ++i)
        visit(sums[(lane / 4) + (i / 2 % 2 * 8)][(i / 4 * 8) + (lane % 4 * 2) + (i % 2)], own + (i * item));
    }
  };
  for (size_t lane = 0; form.has_a_in_registers && lane < kWarpSize; ++lane) {
    for (size_t i = 0; i < 4; ++i)
      std::memcpy(&a[(lane / 4) + (i % 2 * 8)][(i / 2 * 16) + (lane % 4 * 4)],
                  &pointee_of<WideOperands>(lanes[lane]).a[i], 4);
  }
  for_each_sum([&](uint32_t& sum, const std::byte* own) {
    item == 2 ? std::memcpy(&(sum = 0), own, 2) : std::memcpy(&sum, own, 4);
  });
  add_products({form.a, form.b, form.sum, form.negates, form.saturates, first.accumulates != 0}, a,
               std::span(b).first(columns), sums);
  for_each_sum(
      [&](uint32_t sum, std::byte* own) { item == 2 ? std::memcpy(own, &sum, 2) : std::memcpy(own, &sum, 4); });
}

uint64_t multiply_wide(Thread* thread, int32_t line, uint64_t form, WideOperands* operands) {
  return meet_whole_warp<combine_wide_product>(thread, line, form, operands);
}

// ---- Translation ----

uint8_t take_column_tiles(Op& op, Element factor) {
  const std::string_view shape = op.take_starting("m64n");
  size_t columns = 0;
  if (!shape.empty()) std::from_chars(&shape[3] + 1, std::to_address(shape.end()), columns);
  if (columns == 0 || columns % 8 != 0 || columns > kMaxColumns ||
      shape != formatted("m64n{}k{}", columns, 256 / bits_of(factor)))
    op.refuse("its shape is missing, or does not suit its types");
  return columns / 8;
}

void issue_product(Op& op) {
  WideProduct form{.sum = take_element(op)};
  form.a = take_element(op);
  form.b = take_element(op);
  const unsigned bits = bits_of(form.a);
  if (!can_multiply(form.a, form.b, form.sum) || bits == 4 || bits == 64) op.refuse("its types do not go together");
  form.column_tiles = take_column_tiles(op, form.a);
  form.saturates = op.take("satfinite");
  if (form.a == Element::kB1) {
    require(op, "and");
    require(op, "popc");
  }
  form.has_a_in_registers = op.operand(1).kind == Operand::Kind::kVector;

  size_t next = 4;
  const auto take_immediate = [&] {
    if (op.operand(next).kind != Operand::Kind::kInteger) op.refuse("its scales and transposes must be numbers");
    return static_cast<int32_t>(op.operand(next++).bits);
  };
  for (int factor = 0; factor < 2 && form.sum != Element::kS32; ++factor) form.negates ^= take_immediate() < 0;
  form.transposes_a = bits == 16 && !form.has_a_in_registers && take_immediate() != 0;
  form.transposes_b = bits == 16 && take_immediate() != 0;
  op.expect_operands(next);

  Value* operands = op.function.scratchpad(sizeof(WideOperands));
  const auto field = [&](size_t offset) { return offset_pointer(op.ir, operands, offset); };
  store_site(op, field(offsetof(WideOperands, shared)), {check::Site::Kind::kRead, Space::kShared, 16});
  if (form.has_a_in_registers) {
    spill(op, 1, ptx::kB32, 4, field(offsetof(WideOperands, a)));
  } else {
    op.ir.CreateStore(op.read(1, ptx::kB64), field(offsetof(WideOperands, a_descriptor)));
  }
  op.ir.CreateStore(op.read(2, ptx::kB64), field(offsetof(WideOperands, b_descriptor)));
  op.ir.CreateStore(op.ir.CreateZExt(op.read(3, ptx::kPred), op.ir.getInt32Ty()),
                    field(offsetof(WideOperands, accumulates)));
  const size_t registers = form.column_tiles * bits_of(form.sum) / 8;
  spill(op, 0, ptx::kB32, registers, field(offsetof(WideOperands, d)));
  call_waiting(op, multiply_wide, {op.ir.getInt64(std::bit_cast<uint64_t>(form)), operands});
  reload(op, ptx::kB32, registers, registers, field(offsetof(WideOperands, d)));
}

void wgmma(Op& op) {
  require(op, "sync");
  op.take("aligned");
  if (op.take("sp")) op.refuse("sparse matrices are not supported");
  if (op.take("mma_async")) return issue_product(op);
  const std::string_view step = op.take_any({"fence", "commit_group", "wait_group"});
  if (step.empty()) op.refuse();
  op.expect_operands(step == "wait_group" ? 1 : 0);
  if (step == "wait_group") call_waiting(op, wait_for_warpgroup, {});
  check::Probes* probes = op.function.probes;
  if (probes != nullptr && step == "commit_group") probes->tell(check::commit_products);
  if (probes != nullptr && step == "wait_group") probes->tell(check::await_products, {op.read(0, ptx::kU32)});
}

// A fiber has as many registers as it likes.
void set_register_count(Op& op) {
  op.take_either("inc", "dec");
  for (const std::string_view modifier : {"sync", "aligned", "u32"}) require(op, modifier);
  op.expect_operands(1);
}

}  // namespace

void add_warpgroups(InstructionTable& table) { table.insert({{"wgmma", wgmma}, {"setmaxnreg", set_register_count}}); }

}  // namespace crosswarp::cpu
