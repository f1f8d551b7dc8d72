#include "abi/contract/binding/tuned_order.h"

#include <algorithm>
#include <cmath>

namespace crosswarp {
namespace {

// The product of the ratios between the sizes, each taken the way round that is at least 1.
double distance_between(std::span<const int64_t> timed, const int64_t* sizes) {
  const auto magnitude = [](int64_t size) { return std::max(std::abs(static_cast<double>(size)), 0.5); };
  double distance = 1;
  for (size_t i = 0; i < timed.size(); ++i) {
    const double ratio = magnitude(timed[i]) / magnitude(sizes[i]);
    distance *= std::max(ratio, 1 / ratio);
  }
  return distance;
}

}  // namespace

void measure_call(const Tuning& tuning, const Binding& binding, int64_t* sizes) {
  std::array<Outcome, kMaxMeasures> outcomes;
  evaluate(tuning.measures, binding.inputs(), binding.surroundings(), outcomes.data());
  for (size_t i = 0; i < tuning.measures.size(); ++i) sizes[i] = outcomes[i].ok() ? outcomes[i].value : 0;
}

TunedOrder::TunedOrder(const Kernel& kernel, std::string_view gpu, size_t first, const Binding& binding)
    : first_(first) {
  const auto found = std::ranges::find_if(kernel.tunings, [&](const Tuning& it) {
    return it.gpu == gpu && std::ranges::binary_search(it.variants, first);
  });
  if (found == kernel.tunings.end()) return;
  tuning_ = &*found;
  proposed_.emplace();
  measure_call(*tuning_, binding, sizes_.data());
}

std::optional<size_t> TunedOrder::next() {
  while (!ranking_.empty() || (tuning_ != nullptr && find_next_timing())) {
    const size_t variant = ranking_.front();
    ranking_ = ranking_.subspan(1);
    if (variant == first_) break;
    if (variant < first_ || (*proposed_)[variant]) continue;  // It has refused.
    (*proposed_)[variant] = true;
    return variant;
  }
  return std::nullopt;
}

bool TunedOrder::find_next_timing() {
  std::optional<std::pair<double, size_t>> nearest;
  for (size_t i = 0; i < tuning_->timings.size(); ++i) {
    const std::pair place(distance_between(tuning_->timings[i].sizes, sizes_.data()), i);
    if (place > timing_ && (!nearest || place < *nearest)) nearest = place;
  }
  if (!nearest) return false;
  timing_ = *nearest;
  ranking_ = tuning_->timings[timing_.second].ranking;
  return true;
}

}  // namespace crosswarp
