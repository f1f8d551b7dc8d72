#include "bindings/python/native/capsule.h"

#include <dlpack/dlpack.h>
#include <pybind11/stl.h>

#include <memory>
#include <tuple>
#include <vector>

#include "bindings/python/native/tensor.h"

namespace crosswarp::python {
namespace {

struct DescribedArray {
  DLManagedTensorVersioned managed;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  py::object owner;

  // Any thread may call it. Once Python is exiting, the owner is left to it.
  static void release(DLManagedTensorVersioned* managed) {
    if (Py_IsInitialized() == 0) return;
    const py::gil_scoped_acquire gil;
    delete static_cast<DescribedArray*>(managed->manager_ctx);
  }
};

// Strides are in elements.
py::object describe_array(py::object owner, uintptr_t address, std::vector<int64_t> shape, std::vector<int64_t> strides,
                          std::tuple<uint8_t, uint8_t, uint16_t> dtype, std::pair<int, int> device, bool is_read_only) {
  if (strides.size() != shape.size()) throw py::value_error("its shape and its strides differ in length");
  auto* self = new DescribedArray{{}, std::move(shape), std::move(strides), std::move(owner)};
  self->managed = {.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                   .manager_ctx = self,
                   .deleter = DescribedArray::release,
                   .flags = is_read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0,
                   .dl_tensor = {.data = reinterpret_cast<void*>(address),
                                 .device = {static_cast<DLDeviceType>(device.first), device.second},
                                 .ndim = static_cast<int32_t>(self->shape.size()),
                                 .dtype = std::make_from_tuple<DLDataType>(dtype),
                                 .shape = self->shape.data(),
                                 .strides = self->strides.data()}};
  return capsule_of(&self->managed);
}

}  // namespace

void bind_capsules(py::module_& module) { module.def("capsule", describe_array); }

}  // namespace crosswarp::python
