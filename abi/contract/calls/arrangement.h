// The ways in which a tensor's elements are spread out, within what its contract allows.
#pragma once

#include <span>
#include <vector>

#include "abi/contract/model.h"

namespace crosswarp::calls {

// With all at zero, it is row-major and as dense as its alignment lets it be.
struct Arrangement {
  // As `padding`, it leaves 2^32 elements between those along the first axis, which no 32-bit stride can hold.
  static constexpr int64_t kFar = 4;

  int64_t padding = 0;     // After each row and each outer axis, in steps of the alignment.
  int64_t gap = 0;         // Between neighbours along the fastest axis.
  int64_t rotation = 0;    // Of the order of the axes.
  int64_t reversed = 0;    // An axis whose stride is negative, counting from 1.
  int64_t broadcast = 0;   // An axis whose stride is 0, counting from 1.
  int64_t far_stride = 0;  // The least stride of the outermost axis.
};

// How many elements make one step of its alignment.
int64_t alignment_step(const Argument& wanted);

// In elements. By default they are row-major, with an empty axis counted as 1.
std::vector<int64_t> strides_for(std::span<const int64_t> shape, const Argument& wanted = {},
                                 const Arrangement& arrangement = {});

// How many elements lie between the first and the one that comes at `position` in row-major order.
int64_t offset_at(size_t position, std::span<const int64_t> shape, std::span<const int64_t> strides);

}  // namespace crosswarp::calls
