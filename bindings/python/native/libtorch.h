// The one place that calls into libtorch itself. Asked through Python, these questions cost a fifth of a launch.
//
// PyTorch's stable C interface answers some. The rest are C++ symbols that it exports but does not promise to keep, so
// they are used only if every one is found, and if a tensor object is seen to be laid out as this file assumes.
// Otherwise Torch asks through Python, and gets the same answers. The table is constant once it is made.
#pragma once

#include <dlpack/dlpack.h>
#include <pybind11/pybind11.h>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace crosswarp::python {

struct LibTorch {
  // Nothing if this PyTorch is not as assumed. `some_tensor` is a torch.Tensor. It needs the GIL.
  static std::optional<LibTorch> find(pybind11::handle some_tensor);

  // A tensor object begins with its at::Tensor, which is one TensorImpl pointer.
  static const void* const* tensor_in(PyObject* object) { return reinterpret_cast<const void* const*>(object + 1); }

  // The stable interface, aoti_torch_*. Each int32_t is 0 for success.
  bool (*grad_mode_is_enabled)();
  int32_t (*cpu_type)();
  int32_t (*cuda_type)();
  int32_t (*get_data_ptr)(const void* tensor, void** data);
  int32_t (*get_storage_size)(const void* tensor, int64_t* bytes);
  int32_t (*get_storage_offset)(const void* tensor, int64_t* elements);
  int32_t (*empty_strided)(int64_t rank, const int64_t* shape, const int64_t* strides, int32_t dtype,
                           int32_t device_type, int32_t device_index, void** tensor);
  int32_t (*delete_tensor_object)(void* tensor);
  std::vector<std::pair<DLDataType, int32_t>> dtypes;  // The common ones.
  // `raw_alloc` is null unless there are all three. Its memory is for the current GPU, and that one's current stream.
  int32_t (*current_gpu)(int32_t* index);
  int32_t (*raw_alloc)(uint64_t bytes, void** data);
  int32_t (*raw_delete)(void* data);

  // Private: the stable interface has none of these, as of PyTorch 2.13.
  bool (*requires_grad)(const void* impl);
  bool (*is_key_included)(uint16_t dispatch_key);
  bool (*is_key_excluded)(uint16_t dispatch_key);
  bool (*has_function_mode)();
  bool (*has_observers)();  // Such as the profiler.
  bool (*is_neg)(const void* tensor);
  bool (*is_conj)(const void* tensor);
  bool (*is_inference)(const void* tensor);
  void (*bump_version)(const void* tensor);
  PyObject* (*wrap)(const void* tensor);
};

}  // namespace crosswarp::python
