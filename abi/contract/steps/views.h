// The views that a step takes of a tensor. They have Python's meanings, and never copy.
#pragma once

#include <array>
#include <span>

#include "abi/contract/binding/arguments.h"

namespace crosswarp {

// Its offsets in bytes fit 63 bits. The stride of an axis of size 1 is never used.
struct Strided {
  uint64_t address = 0;
  DType dtype = DType::U8;
  int32_t rank = 0;
  std::array<int64_t, kMaxRank> shape{};
  std::array<int64_t, kMaxRank> strides{};

  std::span<const int64_t> sizes() const { return std::span(shape).first(rank); }
  bool is_empty() const { return std::ranges::count(sizes(), 0) > 0; }
  Footprint footprint() const { return {address, static_cast<int64_t>(size_of(dtype)), sizes(), strides.data()}; }
};

// A row-major tensor. Throws kContract if a size is negative, or its bytes overflow.
Strided row_major(DType dtype, std::span<const int64_t> shape);

// `values` are those of the op's nodes. Throws a kContract error that says why there is no such view.
void take_view(Strided& tensor, const ViewOp& op, std::span<const int64_t> values);

}  // namespace crosswarp
