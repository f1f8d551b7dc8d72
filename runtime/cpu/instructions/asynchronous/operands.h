// The factors of a product that is asynchronous, which lie in shared memory where a descriptor says, and the sums that
// are made of them. Each row of a factor is 32 bytes along k.
#pragma once

#include <array>
#include <span>

#include "runtime/cpu/instructions/collectives/fragments.h"
#include "runtime/cpu/instructions/port.h"

namespace crosswarp::cpu {

inline constexpr size_t kMaxColumns = 256;

using FactorRow = std::array<std::byte, 32>;

// The fields of a matrix descriptor, in bytes. The PTX ISA gives the layouts that they stand for.
struct SharedMatrix {
  // From the fields that all descriptors have.
  SharedMatrix(uint64_t descriptor, unsigned swizzle, bool is_transposed);

  // Reads its rows from `first` on. `shared` is at the block's own window.
  void read(Port& shared, Element element, size_t first, std::span<FactorRow> rows) const;

  uint64_t start;
  uint64_t leading;
  uint64_t stride;
  unsigned swizzle;    // It spans 16 << swizzle bytes.
  unsigned first_row;  // Of the swizzle's pattern.
  bool is_transposed;  // Its rows are the contiguous axis, and not k.
};

// How the sums of a product are made.
struct Summing {
  Element a, b, sum;
  bool negates;
  bool saturates;
  bool accumulates;  // Else they begin at zero.
};

// For each row of `a`, a sum for each row of `b`: as a float, or an integer. A half is in the low bits.
using SumRow = std::array<uint32_t, kMaxColumns>;
void add_products(const Summing& summing, std::span<const FactorRow> a, std::span<const FactorRow> b,
                  std::span<SumRow> sums);

}  // namespace crosswarp::cpu
