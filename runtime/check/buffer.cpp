#include "runtime/check/buffer.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "abi/base/align.h"
#include "abi/base/dtype.h"
#include "abi/base/limits.h"
#include "abi/contract/calls/arrangement.h"
#include "abi/contract/calls/random.h"
#include "runtime/cpu/check/buffer.h"

namespace crosswarp::checking {
namespace {

using namespace calls;

// What cudaMalloc gives.
constexpr size_t kLeastAlignment = 256;
// So that an access just outside one tensor is never inside another.
constexpr size_t kMargin = kMaxAlignment;

Interval usual_values(DType dtype) {
  if (is_float(dtype)) return {-1, 1};
  if (dtype == DType::Bool) return {0, 2};
  if (dtype == DType::F8E8M0) return {124, 131};  // From 1/8 to 8.
  return is_signed(dtype) ? Interval{-128, 128} : Interval{0, 256};
}

// The first steps of a Fisher-Yates shuffle, of a range that may be far too long to write out.
void draw_distinct(int64_t low, int64_t last, Random& random, std::vector<int64_t>& values) {
  std::unordered_map<int64_t, int64_t> moved;
  const auto at = [&](int64_t place) -> int64_t& { return moved.try_emplace(place, place).first->second; };
  for (size_t i = 0; i < values.size(); ++i) {
    const int64_t next = low + static_cast<int64_t>(i);
    std::swap(at(next), at(random.between(next, last)));
    values[i] = at(next);
  }
}

// The bits of each.
std::vector<int64_t> draw_values(DType dtype, size_t count, const std::optional<Interval>& asked, Random& random) {
  const Interval range = asked.value_or(usual_values(dtype));
  std::vector<int64_t> values(count);
  if (count == 0) return values;
  const auto is_exception = [&] { return range.exception && random.one_in(4); };
  if (is_float(dtype)) {
    for (int64_t& value : values) {
      const auto real = static_cast<double>(is_exception() ? *range.exception : range.at(random.fraction()));
      value = static_cast<int64_t>(encode_float(real, dtype).value_or(0));
    }
    return values;
  }
  const auto low = static_cast<int64_t>(range.low);
  const auto last = static_cast<int64_t>(std::max(range.low, range.high - 1));
  if (range.order == Order::kDistinct) {
    draw_distinct(low, last, random, values);
    for (int64_t& value : values) value = is_exception() ? static_cast<int64_t>(*range.exception) : value;
    return values;
  }
  // Without the top bit of its exponent, an 8-bit float is finite and below 2.
  const int64_t mask = !asked && (dtype == DType::F8E4M3 || dtype == DType::F8E5M2) ? 0xBF : -1;
  for (int64_t& value : values) {
    const int64_t edge = random.between(0, 7);
    value = (edge == 0 ? low : edge == 1 ? last : random.between(low, last)) & mask;
    if (is_exception()) value = static_cast<int64_t>(*range.exception);
  }
  if (range.order == Order::kSorted) {
    // As the offsets of a ragged array do, they span the whole range.
    std::ranges::sort(values);
    values.back() = last;
    values.front() = low;
  }
  return values;
}

}  // namespace

char* Buffer::element(const Given& view, size_t position) const {
  return start_ + first_ + (offset_at(position, view.shape, view.strides) * item_size_);
}

Buffer::Buffer(const Kernel& kernel, const Variant& variant, size_t index, const Given& given, uint64_t seed,
               bool is_huge)
    : given_(given), item_size_(static_cast<int64_t>(size_of(variant.arguments[index].dtype))) {
  const Argument& wanted = variant.arguments[index];
  const auto [low, high] = given.reach();
  first_ = align_up<size_t>(-low * item_size_, std::max(kLeastAlignment, alignment_of(wanted))) +
           (given.offset * item_size_);
  end_ = (high + 1) * item_size_;
  const size_t bytes = first_ + end_ + (3 * kMargin);
  if (is_huge && static_cast<uint64_t>((high - low + 1) * item_size_) > cpu::check::kMaxSampledBytes) {
    reserved_ = cpu::reserve(bytes);
  } else {
    storage_.assign(bytes, '\xFF');
  }
  start_ = reinterpret_cast<char*>(
      align_up(reinterpret_cast<size_t>(reserved_ ? reserved_.get() : storage_.data()), kMargin) + kMargin);
  if (reserved_ || kernel.parameters[index].mode == Mode::Out) return;

  const DType part = part_of(wanted.dtype);
  const size_t parts = size_of(wanted.dtype) / size_of(part);
  Random random(seed, index + 1);
  // A broadcast tensor may have far more elements than memory, so in a huge call each takes only its first.
  Given distinct = given;
  for (size_t axis = 0; is_huge && axis < given.shape.size(); ++axis) {
    if (given.strides[axis] == 0) distinct.shape[axis] = std::min<int64_t>(given.shape[axis], 1);
  }
  const std::vector<int64_t> values = draw_values(part, distinct.size() * parts, given.values, random);
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(element(distinct, i / parts) + (i % parts * size_of(part)), &values[i], size_of(part));
  }
}

bool Buffer::is_as_asked() const {
  return !reserved_ || !given_.values || (given_.values->holds(0) && given_.values->order != Order::kSorted);
}

std::string Buffer::elements() const {
  std::string dense;
  for (int64_t i = 0, count = given_.size(); i < count; ++i) dense.append(element(given_, i), item_size_);
  return dense;
}

}  // namespace crosswarp::checking
