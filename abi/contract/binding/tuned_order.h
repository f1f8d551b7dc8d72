// The order in which a package's timings would have a call try its variants.
//
// It only proposes: each variant still takes the full checks, so no record can make a wrong launch. It allocates
// nothing, and lives on one launch's stack.
#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <string_view>

#include "abi/contract/binding/binding.h"

namespace crosswarp {

// What the `measures` of a Tuning come to in the call that has been bound.
void measure_call(const Tuning& tuning, const Binding& binding, int64_t* sizes);

class TunedOrder {
 public:
  // `first` is the first variant, in written order, that accepts the call, and `binding` has just bound it.
  TunedOrder(const Kernel& kernel, std::string_view gpu, size_t first, const Binding& binding);

  // The ranking of the nearest timing, then what is new in the next nearest, and so on. It ends where `first` would
  // come.
  std::optional<size_t> next();

 private:
  bool find_next_timing();

  const Tuning* tuning_ = nullptr;
  size_t first_;
  std::array<int64_t, kMaxMeasures> sizes_;
  std::pair<double, size_t> timing_{0, 0};             // Its distance, and its index.
  std::span<const uint16_t> ranking_;                  // What is left of it.
  std::optional<std::bitset<kMaxVariants>> proposed_;  // Only a tuned kernel pays to clear it.
};

}  // namespace crosswarp
