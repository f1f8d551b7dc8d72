// Moves matrices between memory and a warp's fragments.
#include <cstring>

#include "runtime/cpu/instructions/collectives/fragments.h"
#include "runtime/cpu/instructions/collectives/whole_warp.h"

namespace crosswarp::cpu {
namespace {

using Tile = std::array<std::array<uint16_t, 8>, 8>;

uint32_t part_of(const Tile& tile, size_t lane, bool transposed) {
  const size_t g = lane / 4;
  const size_t t = lane % 4 * 2;
  return transposed ? tile[t][g] | (uint32_t{tile[t + 1][g]} << 16) : tile[g][t] | (uint32_t{tile[g][t + 1]} << 16);
}

template <bool transposed>
void combine_load(Lane* lanes) {
  for (size_t index = 0; index < lanes->operation.form; ++index) {
    Tile tile;
    for (size_t row = 0; row < 8; ++row) {
      std::memcpy(&tile[row], reinterpret_cast<const void*>(lanes[(8 * index) + row].operation.extra),
                  sizeof tile[row]);
    }
    for (size_t i = 0; i < kWarpSize; ++i) pointee_of<Fragment>(lanes[i])[index] = part_of(tile, i, transposed);
  }
}

template <bool transposed>
void combine_rows(Lane* lanes) {
  std::array<std::array<uint32_t, kWarpSize>, 4> tiles{};
  for (size_t index = 0; index < lanes->operation.form; ++index) {
    for (size_t i = 0; i < kWarpSize; ++i) tiles[index][i] = pointee_of<Fragment>(lanes[i])[index];
  }
  for (size_t i = 0; i < kWarpSize; ++i) {
    const auto tile = std::bit_cast<Tile>(tiles[i / 8]);
    for (size_t part = 0; part < 4; ++part)
      pointee_of<Fragment>(lanes[i])[part] = part_of(tile, (i % 8 * 4) + part, transposed);
  }
}

void combine_transpose(Lane* lanes) {
  std::array<uint32_t, kWarpSize> parts;
  for (size_t i = 0; i < kWarpSize; ++i) parts[i] = lanes[i].operation.extra;
  const auto tile = std::bit_cast<Tile>(parts);
  for (size_t i = 0; i < kWarpSize; ++i) lanes[i].result = part_of(tile, i, true);
}

struct TransferOperands {
  Fragment* fragment;
  std::byte* matrix;
  size_t stride;
};

void transfer_lane(const Transfer& form, size_t lane, const TransferOperands& operands) {
  if (operands.matrix == nullptr) {
    *operands.fragment = {};
    return;
  }
  for_each_piece(form, lane, operands.stride, [&](size_t in_fragment, size_t in_matrix, size_t bytes) {
    std::byte* registers = reinterpret_cast<std::byte*>(operands.fragment) + in_fragment;
    std::byte* memory = operands.matrix + in_matrix;
    std::memcpy(form.stores ? memory : registers, form.stores ? registers : memory, bytes);
  });
}

void combine_transfer(Lane* lanes) {
  const auto form = std::bit_cast<Transfer>(lanes->operation.form);
  for (size_t i = 0; i < kWarpSize; ++i) transfer_lane(form, i, pointee_of<TransferOperands>(lanes[i]));
}

}  // namespace

uint64_t transfer(Thread* thread, int32_t line, uint64_t transfer, Fragment* fragment, std::byte* matrix,
                  uint32_t stride) {
  TransferOperands operands{fragment, matrix, stride};
  return meet_whole_warp<combine_transfer>(thread, line, transfer, &operands);
}

uint64_t load_tiles(Thread* thread, int32_t line, uint32_t count, bool transposed, Fragment* fragment,
                    const std::byte* row) {
  const auto address = reinterpret_cast<uint64_t>(row);
  return transposed ? meet_whole_warp<combine_load<true>>(thread, line, count, fragment, address)
                    : meet_whole_warp<combine_load<false>>(thread, line, count, fragment, address);
}

uint64_t gather_rows(Thread* thread, int32_t line, uint32_t count, bool transposed, Fragment* fragment) {
  return transposed ? meet_whole_warp<combine_rows<true>>(thread, line, count, fragment)
                    : meet_whole_warp<combine_rows<false>>(thread, line, count, fragment);
}

uint64_t transpose_tile(Thread* thread, int32_t line, uint32_t part) {
  return meet_whole_warp<combine_transpose>(thread, line, 0, nullptr, part);
}

}  // namespace crosswarp::cpu
