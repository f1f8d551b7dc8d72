#include "cli/device_array.h"

#include <memory>

#include "abi/limits.h"

namespace crosswarp::cli {

DeviceArray::DeviceArray(const Array& array, DLDevice device)
    : layout_{array.dtype, array.shape, array.fortran_order}, size_(array.bytes.size()), strides_(strides_of(array)) {
  void* data = nullptr;
  if (device.device_type == kDLCUDA) {
    on_gpu_.emplace(device.device_id, size_, kMaxAlignment).upload(array.bytes);
    data = on_gpu_->data();
  } else {
    size_t space = size_ + kMaxAlignment;
    on_cpu_.resize(space);
    data = on_cpu_.data();
    array.bytes.copy(static_cast<char*>(std::align(kMaxAlignment, size_, data, space)), size_);
  }
  view_ = {.data = data,
           .device = device,
           .ndim = static_cast<int32_t>(strides_.size()),
           .dtype = info(layout_.dtype).dlpack,
           .shape = layout_.shape.data(),
           .strides = strides_.data()};
}

Array DeviceArray::read() const {
  Array array = layout_;
  if (on_gpu_) {
    array.bytes.resize(size_);
    on_gpu_->download(array.bytes);
  } else {
    array.bytes.assign(static_cast<const char*>(view_.data), size_);
  }
  return array;
}

}  // namespace crosswarp::cli
