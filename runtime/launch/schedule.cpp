#include "runtime/launch/schedule.h"

#include <algorithm>

#include "abi/contract/hints.h"

namespace crosswarp {
namespace {

constexpr size_t kLanes = 8;
// A launch is compared with the last one or two times this many of each lane, and follows all those before them.
constexpr size_t kWindow = 64;

Footprint footprint_of(const Touch& touch) {
  return {touch.view.address, touch.view.item_size, touch.shape,
          touch.strides.empty() ? nullptr : touch.strides.data()};
}

bool must_be_ordered(const Effects& a, const Effects& b) {
  return a.keeps_place || b.keeps_place || std::ranges::any_of(a.touches, [&](const Touch& x) {
           return std::ranges::any_of(b.touches, [&](const Touch& y) {
             return (x.writes || y.writes) && !are_apart(x.view, y.view) &&
                    overlap(footprint_of(x), footprint_of(y)) != Overlap::kNo;
           });
         });
}

// For each lane, how many of its launches come before something: a vector clock.
using Progress = std::array<size_t, kLanes>;

class Scheduler {
 public:
  explicit Scheduler(std::span<const Effects* const> launches) : launches_(launches) {}

  std::vector<size_t> place(size_t launch) {
    Progress needed;
    for (size_t lane = 0; lane < kLanes; ++lane) needed[lane] = count_needed(lanes_[lane], *launches_[launch]);
    const size_t lane = choose_lane(implied_by(needed, kLanes));
    needed[lane] = lanes_[lane].size();

    std::vector<size_t> after;
    Placed placed{launch, implied_by(needed, kLanes), 1};
    for (size_t other = 0; other < kLanes; ++other) {
      if (needed[other] <= implied_by(needed, other)[other]) continue;
      const Placed& before = lanes_[other][needed[other] - 1];
      after.push_back(before.launch);
      placed.depth = std::max(placed.depth, before.depth + 1);
    }
    ++placed.reached[lane];
    lanes_[lane].push_back(placed);
    return after;
  }

 private:
  struct Placed {
    size_t launch;
    Progress reached;  // Once it has finished.
    size_t depth;      // The longest chain that ends with it.
  };

  size_t count_needed(std::span<const Placed> lane, const Effects& effects) const {
    const size_t unseen = (std::max(lane.size(), kWindow) - kWindow) / kWindow * kWindow;
    size_t count = lane.size();
    while (count > unseen && !must_be_ordered(*launches_[lane[count - 1].launch], effects)) --count;
    return count;
  }

  // All that has finished once `needed` has, leaving out one lane's part of that.
  Progress implied_by(const Progress& needed, size_t except) const {
    Progress reached{};
    for (size_t lane = 0; lane < kLanes; ++lane) {
      if (lane == except || needed[lane] == 0) continue;
      const Progress& its = lanes_[lane][needed[lane] - 1].reached;
      std::ranges::transform(reached, its, reached.begin(), [](size_t a, size_t b) { return std::max(a, b); });
    }
    return reached;
  }

  // One that it must follow whole in any case, or else the one that should be free soonest.
  size_t choose_lane(const Progress& reached) const {
    const auto depth = [&](size_t lane) { return lanes_[lane].empty() ? 0 : lanes_[lane].back().depth; };
    size_t best = 0;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      if (reached[lane] == lanes_[lane].size()) return lane;
      if (depth(lane) < depth(best)) best = lane;
    }
    return best;
  }

  std::span<const Effects* const> launches_;
  std::array<std::vector<Placed>, kLanes> lanes_;
};

}  // namespace

Touch touch_of(Region region) {
  const auto size = static_cast<int64_t>(region.bytes);
  return {{region.address, 0, size - 1, 1}, {size}, {}, true};
}

Effects effects_of(const Kernel& kernel, const Variant& variant, const Arguments& arguments,
                   std::span<const Region> scratch) {
  if (!has_hint(variant, self_contained_hint())) return {};
  Effects effects{.keeps_place = false};
  for (size_t i = 0; i < arguments.count; ++i) {
    const Operand& tensor = arguments.operands[i];
    if (!is_tensor(kernel.parameters[i]) || tensor.value == 0) continue;
    const View& view = arguments.views[i];
    effects.touches.push_back({view,
                               {tensor.shape, tensor.shape + tensor.rank},
                               {tensor.strides, view.contiguous ? tensor.strides : tensor.strides + tensor.rank},
                               is_written(kernel.parameters[i].mode)});
  }
  for (const Region& region : scratch) {
    if (region.address != 0 && region.bytes > 0) effects.touches.push_back(touch_of(region));
  }
  return effects;
}

std::vector<std::vector<size_t>> schedule(std::span<const Effects* const> launches) {
  Scheduler scheduler(launches);
  std::vector<std::vector<size_t>> after(launches.size());
  for (size_t i = 0; i < launches.size(); ++i) after[i] = scheduler.place(i);
  return after;
}

}  // namespace crosswarp
