#include "abi/contract/calls/extremes.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "abi/base/dtype.h"

namespace crosswarp::calls {
namespace {

constexpr std::array kNarrowPowers{32, 31, 16, 15};
// An ordinary call has sizes up to about this.
constexpr int64_t kLeastHuge = 1 << 14;
// Far enough past a boundary to fill a block or two.
constexpr int64_t kPast = 1 << 11;

// The sizes of axes that this call has.
std::vector<size_t> free_sizes(const Space& space, const Point& point) {
  const auto unused =
      std::span(space.batch_axes).subspan(std::min<size_t>(point[space.batch_rank], space.batch_axes.size()));
  std::vector<size_t> sizes;
  for (size_t i = 0; i < space.knobs.size(); ++i) {
    if (space.knobs[i].role == Knob::Role::kSize && !space.knobs[i].is_fixed() && std::ranges::count(unused, i) == 0)
      sizes.push_back(i);
  }
  return sizes;
}

bool can_fill(DType dtype, const Space::Fill& fill) {
  if (is_float(part_of(dtype))) return encode_float(static_cast<double>(fill.value), part_of(dtype)).has_value();
  if (!is_integer(dtype) && dtype != DType::Bool) return false;
  return !fill.is_scattered && fill.value == std::trunc(fill.value) && fill.value >= range_of(dtype).min &&
         fill.value <= range_of(dtype).max;
}

}  // namespace

std::vector<Point> huge_calls(const Space& space, const Generator& generator, const Point& ordinary) {
  std::vector<Point> calls;
  std::set<std::vector<Setting>> seen;
  const auto grow = [&](const Point& from, const std::vector<size_t>& knobs, int64_t most = kMaxHugeElements) {
    Point point = generator.grown(from, knobs, most);
    const bool is_huge = std::ranges::any_of(knobs, [&](size_t knob) { return point[knob] >= kLeastHuge; });
    if (is_huge && seen.insert(space.settings_for(point)).second) calls.push_back(std::move(point));
  };
  const auto grow_strides = [&](int64_t most) {
    const Case call = space.realize(ordinary);
    for (size_t i = 0; i < space.slots.size(); ++i) {
      const Space::Slot& slot = space.slots[i];
      const Given& given = call.arguments[i];
      if (slot.far_stride == 0 || slot.fixed_strides || given.size() < 2) continue;
      grow(ordinary, {slot.far_stride}, most);
      Point turned = ordinary;
      turned[slot.rotation] = std::min(std::ssize(given.shape) - 1, space.knobs[slot.rotation].high);
      grow(turned, {slot.far_stride}, most);
    }
  };
  const std::vector<size_t> sizes = free_sizes(space, ordinary);
  for (const size_t size : sizes) grow(ordinary, {size});
  grow(ordinary, sizes);
  // The first still fits 32 bits, and its multiples do not.
  grow_strides(INT32_MAX);
  grow_strides(kMaxHugeElements);
  // A size that a grid's axis limits leaves room for another.
  for (const size_t first : sizes) {
    const Point wide = generator.grown(ordinary, {first}, UINT16_MAX);
    for (const size_t second : sizes) {
      if (second > first) grow(wide, {second});
    }
  }
  for (const int power : kNarrowPowers) {
    for (const size_t size : sizes) grow(ordinary, {size}, (int64_t{1} << power) + kPast);
  }
  for (const int power : {16, 15}) grow_strides((int64_t{1} << power) + kPast);
  return calls;
}

void add_fills(Space& space, const Comparands& comparands) {
  constexpr long double kNan = std::numeric_limits<long double>::quiet_NaN();
  constexpr long double kInf = std::numeric_limits<long double>::infinity();
  space.fills = {{kNan}, {-kInf}, {kInf}, {0}, {1}, {kNan, true}, {-kInf, true}, {kInf, true}, {0, true}};
  const auto add = [&](long double value) {
    if (std::ranges::count(space.fills, value, &Space::Fill::value) == 0 && !std::isnan(value))
      space.fills.push_back({value});
  };
  std::ranges::for_each(comparands.integers, add);
  std::ranges::for_each(comparands.floats, add);
}

std::vector<Point> filled_calls(const Space& space, const Point& ordinary) {
  std::vector<Point> calls;
  const Case call = space.realize(ordinary);
  const auto fill = [&](size_t index, std::optional<size_t> only) {
    Point point = ordinary;
    for (size_t i = 0; i < space.slots.size(); ++i) {
      const size_t knob = space.slots[i].fill;
      if (knob == 0 || only.value_or(i) != i || !call.arguments[i].present ||
          !can_fill(space.variant.arguments[i].dtype, space.fills[index]))
        continue;
      point[knob] = static_cast<int64_t>(index) + 1;
      if (!space.realize(point).flaw.empty()) point[knob] = 0;
    }
    if (point != ordinary && std::ranges::count(calls, point) == 0) calls.push_back(std::move(point));
  };
  for (size_t index = 0; index < space.fills.size(); ++index) fill(index, std::nullopt);
  // One tensor's value may hide another's.
  for (size_t index = 0; index < space.fills.size(); ++index) {
    for (size_t tensor = 0; !space.fills[index].is_scattered && tensor < space.slots.size(); ++tensor)
      fill(index, tensor);
  }
  return calls;
}

}  // namespace crosswarp::calls
