#include "abi/contract/steps/written.h"

#include <vector>

#include "abi/base/format.h"

namespace crosswarp {
namespace {

// The memory of a view that has elements, as runs of adjacent bytes.
struct Runs {
  struct Axis {
    uint64_t step;
    uint64_t size;
  };

  explicit Runs(const Strided& view) : first(view.address), length(size_of(view.dtype)) {
    std::vector<Axis> all;
    for (int32_t axis = 0; axis < view.rank; ++axis) {
      const auto size = static_cast<uint64_t>(view.shape[axis]);
      if (size == 1 || view.strides[axis] == 0) continue;
      all.push_back({std::abs(view.strides[axis]) * length, size});
      if (view.strides[axis] < 0) first -= all.back().step * (size - 1);
    }
    std::ranges::sort(all, {}, &Axis::step);
    last = first;
    for (const auto& [step, size] : all) {
      if (axes.empty() && step == length) {
        length *= size;
      } else {
        axes.push_back({step, size});
        count *= size;
        last += step * (size - 1);
      }
    }
  }

  uint64_t start(uint64_t run) const {
    uint64_t address = first;
    for (const auto& [step, size] : axes) address += step * (std::exchange(run, run / size) % size);
    return address;
  }

  bool can_afford(size_t& effort) const {
    if (count == 1) return true;
    if (count > effort) return false;
    effort -= count;
    return true;
  }

  uint64_t first;  // These two are starts of runs.
  uint64_t last;
  uint64_t length;
  uint64_t count = 1;
  std::vector<Axis> axes;
};

}  // namespace

void Written::add(const Strided& view, size_t& effort) {
  if (view.is_empty()) return;
  const auto add_range = [&](uint64_t begin, uint64_t end) {
    auto next = ranges_.upper_bound(begin);
    if (next != ranges_.begin() && std::prev(next)->second >= begin) begin = (--next)->first;
    for (; next != ranges_.end() && next->first <= end; next = ranges_.erase(next)) end = std::max(end, next->second);
    ranges_.emplace_hint(next, begin, end);
  };
  const Runs runs(view);
  bytes_ = std::min<uint64_t>(bytes_ + (runs.count * runs.length), INT64_MAX);
  if (!runs.can_afford(effort)) return add_range(runs.first, runs.last + runs.length);
  for (uint64_t run = 0; run < runs.count; ++run) add_range(runs.start(run), runs.start(run) + runs.length);
}

std::optional<std::string> Written::find_gap(const Strided& view, const Strided& whole, size_t& effort) const {
  if (view.is_empty()) return std::nullopt;
  if (ranges_.empty()) return "any of it";
  const Runs runs(view);
  const auto item_size = static_cast<int64_t>(size_of(view.dtype));
  const auto written_until = [&](uint64_t address) {
    const auto next = ranges_.upper_bound(address);
    return next == ranges_.begin() ? address : std::max(address, std::prev(next)->second);
  };
  const bool is_inside_one = written_until(runs.first) >= runs.last + runs.length;
  const uint64_t step = !is_inside_one && runs.can_afford(effort) ? 1 : std::max<uint64_t>(runs.count - 1, 1);
  for (uint64_t run = 0; run < runs.count; run += step) {
    const uint64_t gap = written_until(runs.start(run));
    if (gap < runs.start(run) + runs.length)
      return formatted("its element at offset {}", static_cast<int64_t>(gap - whole.address) / item_size);
  }
  const uint64_t wanted = runs.count * runs.length;
  if (wanted <= bytes_) return std::nullopt;
  return formatted("{} of its elements", (wanted - bytes_) / item_size);
}

}  // namespace crosswarp
