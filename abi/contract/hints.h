// What the build has proved of a variant's code, as it tells the runtime. These are hints because they only permit a
// faster way to the same result: a reader that finds none launches plainly and in order.
#pragma once

#include <algorithm>

#include "abi/base/target.h"
#include "abi/contract/model.h"

namespace crosswarp {

// The code touches only the memory that its contract shows, and none of its blocks waits for another. The same key
// with another value says why that was not proved.
inline Hint self_contained_hint() { return {.key = "graphs", .value = "may run beside other calls"}; }

// In this image the entry begins with `griddepcontrol.wait`, and has no load that could be moved above that.
inline Hint early_hint(const Image& image) { return {.key = "starts early", .value = describe(image)}; }

// Of a kernel whose source declares it so. Its launchers in Rust are `unsafe`.
inline Hint unsafe_hint() { return {.key = "unsafe", .value = "its author sets conditions that no launch checks"}; }

// Each block writes one tile of the partition, but not the one with its own index. Only the checker minds.
inline Hint reordered_hint() { return {.key = "tiles", .value = "are taken in the library's own order"}; }

inline bool has_hint(const Variant& variant, const Hint& hint) { return std::ranges::count(variant.hints, hint) > 0; }

}  // namespace crosswarp
