#include "abi/contract/steps/views.h"

#include "abi/base/error.h"

namespace crosswarp {
namespace {

int64_t count_of(std::span<const int64_t> sizes) {
  return std::ranges::count(sizes, 0) > 0 ? 0 : Integers::product(sizes).value;
}

size_t find_axis(const Strided& tensor, int64_t axis) {
  if (axis < -tensor.rank || axis >= tensor.rank)
    fail(Code::kContract, "shape [{}] has no axis {}", joined(tensor.sizes()), axis);
  return axis < 0 ? axis + tensor.rank : axis;
}

void advance(Strided& tensor, size_t axis, int64_t index) {
  if (!tensor.is_empty()) tensor.address += static_cast<uint64_t>(index * tensor.strides[axis]) * size_of(tensor.dtype);
}

void take_index(Strided& tensor, size_t axis, int64_t index) {
  const int64_t size = tensor.shape[axis];
  if (index < -size || index >= size) fail(Code::kContract, "index {} is outside an axis of size {}", index, size);
  advance(tensor, axis, index < 0 ? index + size : index);
  std::shift_left(tensor.shape.begin() + axis, tensor.shape.end(), 1);
  std::shift_left(tensor.strides.begin() + axis, tensor.strides.end(), 1);
  --tensor.rank;
}

void take_slice(Strided& tensor, size_t axis, int64_t start, int64_t stop, int64_t step) {
  if (step == 0) fail(Code::kContract, "the slice's step is 0");
  const int64_t size = tensor.shape[axis];
  const int64_t lowest = step < 0 ? -1 : 0;
  const auto place = [&](int64_t bound) { return std::clamp(bound < 0 ? bound + size : bound, lowest, size + lowest); };
  const int64_t distance = place(stop) - place(start);
  const int64_t length =
      distance == 0 || (distance < 0) != (step < 0) ? 0 : ((distance + (step < 0 ? 1 : -1)) / step) + 1;
  if (length > 0) advance(tensor, axis, place(start));
  tensor.shape[axis] = length;
  if (length > 1 && !tensor.is_empty()) tensor.strides[axis] *= step;
}

// The axes fall into runs that step evenly, and each new axis must lie within one of those.
bool find_strides(const Strided& from, Strided& to) {
  int32_t axis = from.rank;
  int64_t left = 1;  // Of the current run, in steps of `stride`.
  int64_t stride = 0;
  for (int32_t made = to.rank - 1; made >= 0; --made) {
    const int64_t size = to.shape[made];
    while (left % size != 0) {
      if (--axis < 0) return false;
      if (from.shape[axis] == 1) continue;
      if (left == 1) stride = from.strides[axis];
      if (__int128{stride} * left != from.strides[axis]) return false;
      left *= from.shape[axis];
    }
    to.strides[made] = stride;
    left /= size;
    if (left > 1) stride *= size;
  }
  return true;
}

void reshape(Strided& tensor, std::span<const int64_t> wanted) {
  std::array<int64_t, kMaxRank> room{};
  const std::span sizes(room.begin(), std::ranges::copy(wanted, room.begin()).out);
  const int64_t count = count_of(tensor.sizes());
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) {
    *open = 1;
    const int64_t rest = count_of(row_major(tensor.dtype, sizes).sizes());
    if (rest == 0) fail(Code::kContract, "the -1 of [{}] could be any size", joined(wanted));
    *open = count / rest;
  }
  Strided made = row_major(tensor.dtype, sizes);
  made.address = tensor.address;
  if (count_of(sizes) != count)
    fail(Code::kContract, "shape [{}] cannot become [{}]", joined(tensor.sizes()), joined(wanted));
  if (count > 0 && !find_strides(tensor, made)) {
    fail(Code::kContract, "shape [{}] with strides {} cannot become [{}] without a copy", joined(tensor.sizes()),
         describe_axes(tensor.strides.data(), tensor.rank), joined(sizes));
  }
  tensor = made;
}

void expand(Strided& tensor, std::span<const int64_t> sizes) {
  Strided made{tensor.address, tensor.dtype, static_cast<int32_t>(sizes.size())};
  const int32_t added = made.rank - tensor.rank;
  bool fits = added >= 0;
  for (int32_t axis = 0; fits && axis < made.rank; ++axis) {
    const int64_t size = axis < added ? 1 : tensor.shape[axis - added];
    made.shape[axis] = sizes[axis] == -1 && axis >= added ? size : sizes[axis];
    made.strides[axis] = size == 1 ? 0 : tensor.strides[axis - added];
    fits = size == 1 || size == made.shape[axis];
  }
  if (!fits) fail(Code::kContract, "shape [{}] cannot expand to [{}]", joined(tensor.sizes()), joined(sizes));
  row_major(made.dtype, made.sizes());
  tensor = made;
}

}  // namespace

Strided row_major(DType dtype, std::span<const int64_t> shape) {
  if (shape.size() > kMaxRank) fail(Code::kContract, "it has rank {}, but the limit is {}", shape.size(), kMaxRank);
  Strided tensor{.dtype = dtype, .rank = static_cast<int32_t>(shape.size())};
  const auto item_size = static_cast<int64_t>(size_of(dtype));
  int64_t bytes = item_size;
  for (size_t axis = shape.size(); axis-- > 0;) {
    tensor.shape[axis] = shape[axis];
    tensor.strides[axis] = bytes / item_size;
    if (shape[axis] < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(shape[axis], 1), &bytes)) {
      fail(Code::kContract, "its shape is [{}], but sizes must be non-negative and their product fit 63 bits",
           joined(shape));
    }
  }
  return tensor;
}

void take_view(Strided& tensor, const ViewOp& op, std::span<const int64_t> values) {
  switch (op.kind) {
    case ViewKind::Index: return take_index(tensor, find_axis(tensor, op.axis), values[0]);
    case ViewKind::Slice: return take_slice(tensor, find_axis(tensor, op.axis), values[0], values[1], values[2]);
    case ViewKind::Reshape: return reshape(tensor, values);
    case ViewKind::Expand: return expand(tensor, values);
    case ViewKind::Transpose: break;
  }
  const size_t a = find_axis(tensor, values[0]);
  const size_t b = find_axis(tensor, values[1]);
  std::swap(tensor.shape[a], tensor.shape[b]);
  std::swap(tensor.strides[a], tensor.strides[b]);
}

}  // namespace crosswarp
