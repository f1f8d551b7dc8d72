#include "runtime/cpu/check/region.h"

#include <algorithm>
#include <span>

#include "abi/base/format.h"

namespace crosswarp::cpu::check {
namespace {

std::string list(const std::array<int64_t, kMaxRank>& values, size_t count) {
  return "[" + joined(std::span(values).first(count)) + "]";
}

// How many axes the partition's first stands for.
size_t leading_axes(const Buffer& buffer) { return buffer.rank + 1 - buffer.tiled_axes; }

}  // namespace

Region::Region(const Buffer& buffer, uint64_t tag)
    : kind(buffer.use == Buffer::Use::kScratch || buffer.use == Buffer::Use::kFreshScratch ? Kind::kScratch
                                                                                           : Kind::kTensor),
      name(buffer.name != nullptr ? buffer.name : ""),
      buffer(buffer),
      elements(buffer),
      tag(tag),
      begin(buffer.address + tag - (elements.below() * buffer.item_size)),
      dense_bytes(elements.is_dense() ? elements.count() * buffer.item_size : 0),
      writable(buffer.use != Buffer::Use::kReadOnly),
      tracked(writable),
      shadow(elements.count() * buffer.item_size) {}

Region::Region(Kind kind, std::string name, const void* address, uint64_t bytes)
    : Region(plain_bytes(reinterpret_cast<uint64_t>(address), bytes), 0) {
  this->kind = kind;
  this->name = std::move(name);
  writable = kind != Kind::kConstant;
  tracked = writable && kind != Kind::kInternal;
}

uint64_t Region::span_bytes() const {
  uint64_t items = elements.count() == 0 ? 0 : 1;
  for (size_t axis = 0; items != 0 && axis < buffer.rank; ++axis)
    items += (buffer.shape[axis] - 1) * std::abs(buffer.strides[axis]);
  return items * buffer.item_size;
}

std::span<std::byte> Region::run_at(uint64_t offset) const {
  const auto number = static_cast<int64_t>(offset) / buffer.item_size;
  const Elements::Index index = elements.index_of(number);
  int64_t items = 0;
  for (size_t axis = 0; axis < buffer.rank; ++axis) items += index[axis] * buffer.strides[axis];
  const std::span run(reinterpret_cast<std::byte*>(buffer.address + (items * buffer.item_size)),
                      (elements.run() - (number % elements.run())) * buffer.item_size);
  return run.subspan(offset % buffer.item_size);
}

bool Region::is_in_tile(int64_t number, const Index3& block) const {
  const Elements::Index index = elements.index_of(number);
  const size_t leading = leading_axes(buffer);
  int64_t first = 0;
  for (size_t axis = 0; axis < leading; ++axis) first = (first * buffer.shape[axis]) + index[axis];
  for (size_t axis = 0; axis < buffer.tiled_axes; ++axis) {
    const int64_t within = (axis == 0 ? first : index[leading + axis - 1]) - (block[axis] * buffer.tile[axis]);
    if (within < 0 || within >= buffer.tile[axis]) return false;
  }
  return true;
}

std::string Region::name_at(uint64_t offset) const {
  if (kind != Kind::kTensor) return name_near(begin + offset);
  return name + list(elements.index_of(static_cast<int64_t>(offset) / buffer.item_size), buffer.rank);
}

std::string Region::name_near(uint64_t address) const {
  const auto offset = static_cast<int64_t>(address - begin);
  if (kind != Kind::kTensor) return formatted("byte {} of {}", offset, name);
  const int64_t items = (offset / buffer.item_size) - (offset % buffer.item_size < 0 ? 1 : 0);
  if (const auto number = elements.number_at(items)) return name_at(*number * buffer.item_size);
  const auto [index, exact] = elements.nearby(items);
  return (exact ? "" : "the gap beside ") + name + list(index, std::max<size_t>(buffer.rank, 1));
}

std::string Region::describe_extent() const {
  if (kind != Kind::kTensor) return formatted("that has {} bytes", buffer.shape[0]);
  if (buffer.use == Buffer::Use::kAbsent) return name + " was not given";
  const std::string strides = elements.is_dense() ? "" : " and strides " + list(buffer.strides, buffer.rank);
  return formatted("{} has shape {}{}", name, list(buffer.shape, buffer.rank), strides);
}

std::string Region::describe_tile(const Index3& block) const {
  std::vector<std::string> ranges;
  ranges.reserve(buffer.tiled_axes);
  for (size_t axis = 0; axis < buffer.tiled_axes; ++axis)
    ranges.push_back(formatted("{}:{}", block[axis] * buffer.tile[axis], (block[axis] + 1) * buffer.tile[axis]));
  const size_t leading = leading_axes(buffer);
  return formatted("{}[{}]{}", name, joined(ranges),
                   leading > 1 ? formatted(", with its first {} axes as one", leading) : "");
}

}  // namespace crosswarp::cpu::check
