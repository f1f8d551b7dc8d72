// The PTX of the built-in steps. It needs only sm_70, and computes every offset in 64 bits.
#pragma once

#include "frontends/operators/built_ins.h"

namespace crosswarp {

inline constexpr std::string_view kBuiltInHead = ".version 7.8\n.target sm_70\n.address_size 64\n";

// The entry takes x or the value; then `by`, or the summed axis as its size, its stride, the logarithm of the threads
// for each sum, and whether those are neighbours; then y and its size; then each axis's size and its strides in x and
// y.
std::string built_in_entry(const BuiltIn& step, size_t axes);

}  // namespace crosswarp
