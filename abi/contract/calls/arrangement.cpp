#include "abi/contract/calls/arrangement.h"

#include "abi/base/dtype.h"

namespace crosswarp::calls {

int64_t alignment_step(const Argument& wanted) {
  return static_cast<int64_t>(std::max<size_t>(alignment_of(wanted) / size_of(wanted.dtype), 1));
}

std::vector<int64_t> strides_for(std::span<const int64_t> shape, const Argument& wanted,
                                 const Arrangement& arrangement) {
  const int64_t rank = std::ssize(shape);
  const int64_t step = wanted.layout == Layout::Rows ? alignment_step(wanted) : 1;
  std::vector<int64_t> strides(rank);
  int64_t stride = 1 + arrangement.gap;
  for (int64_t place = rank - 1; place >= 0; --place) {
    const int64_t axis = (place + arrangement.rotation) % rank;
    const bool is_far = place == 0 && (rank > 1 || wanted.layout != Layout::Rows);
    strides[axis] = is_far ? std::max(stride, arrangement.far_stride / step * step) : stride;
    stride *= std::max<int64_t>(shape[axis], 1);
    stride = (((stride + (step - 1)) / step) + (shape[axis] > 1 ? arrangement.padding : 0)) * step;
  }
  const int64_t free_axes = wanted.layout == Layout::Rows ? rank - 1 : rank;
  if (free_axes > 0 && arrangement.padding == Arrangement::kFar) strides[0] += int64_t{1} << 32;
  if (free_axes > 0 && arrangement.reversed > 0) strides[(arrangement.reversed - 1) % free_axes] *= -1;
  if (free_axes > 0 && arrangement.broadcast > 0) strides[(arrangement.broadcast - 1) % free_axes] = 0;
  return strides;
}

int64_t offset_at(size_t position, std::span<const int64_t> shape, std::span<const int64_t> strides) {
  int64_t offset = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    offset += static_cast<int64_t>(position % shape[axis]) * strides[axis];
    position /= shape[axis];
  }
  return offset;
}

}  // namespace crosswarp::calls
