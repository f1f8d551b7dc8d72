#include "bindings/python/native/tensor.h"

#include <pybind11/stl.h>

#include "bindings/python/native/extent.h"
#include "bindings/python/native/gil.h"

namespace crosswarp::python {
namespace {

constexpr const char* kVersioned = "dltensor_versioned";
constexpr const char* kLegacy = "dltensor";

void* as_stream(uintptr_t address) { return reinterpret_cast<void*>(address); }

// A capsule without flags: nothing says that it may be written.
DLManagedTensorVersioned* upgrade(DLManagedTensor* legacy) {
  const auto deleter = [](DLManagedTensorVersioned* self) {
    auto* inner = static_cast<DLManagedTensor*>(self->manager_ctx);
    if (inner->deleter != nullptr) inner->deleter(inner);
    delete self;
  };
  return new DLManagedTensorVersioned{
      {DLPACK_MAJOR_VERSION, 0}, legacy, deleter, DLPACK_FLAG_BITMASK_READ_ONLY, legacy->dl_tensor};
}

DLManagedTensor* downgrade(DLManagedTensorVersioned* managed) {
  return new DLManagedTensor{managed->dl_tensor, managed, [](DLManagedTensor* self) {
                               auto* inner = static_cast<DLManagedTensorVersioned*>(self->manager_ctx);
                               inner->deleter(inner);
                               delete self;
                             }};
}

cw::Tensor consume(py::capsule capsule, uintptr_t stream) {
  const bool is_legacy = PyCapsule_IsValid(capsule.ptr(), kLegacy) != 0;
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), is_legacy ? kLegacy : kVersioned);
  if (pointer == nullptr) throw py::error_already_set();
  capsule.set_name(is_legacy ? "used_dltensor" : "used_dltensor_versioned");
  const WithoutGil unlocked;
  return cw::Tensor::from_dlpack(
      is_legacy ? upgrade(static_cast<DLManagedTensor*>(pointer)) : static_cast<DLManagedTensorVersioned*>(pointer),
      as_stream(stream));
}

template <class Managed>
py::object make_capsule(Managed* managed) {
  static constexpr const char* kName = std::is_same_v<Managed, DLManagedTensor> ? kLegacy : kVersioned;
  return py::reinterpret_steal<py::object>(PyCapsule_New(managed, kName, [](PyObject* capsule) {
    // Its consumer, if it had one, renamed it.
    if (PyCapsule_IsValid(capsule, kName) == 0) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, kName));
    unused->deleter(unused);
  }));
}

py::object produce(const cw::Tensor& tensor, uintptr_t stream, bool versioned) {
  DLManagedTensorVersioned* managed = nullptr;
  {
    const WithoutGil unlocked;
    managed = tensor.to_dlpack(as_stream(stream));
  }
  return versioned ? make_capsule(managed) : make_capsule(downgrade(managed));
}

// The Python side has made sure that the buffer is contiguous.
void copy(const cw::Tensor& tensor, const py::buffer& host, bool to_host) {
  const py::buffer_info buffer = host.request(to_host);
  const auto bytes = static_cast<size_t>(buffer.size * buffer.itemsize);
  const WithoutGil unlocked;
  if (to_host) return tensor.copy_to_host(buffer.ptr, bytes);
  tensor.copy_from_host(buffer.ptr, bytes);
}

}  // namespace

py::object capsule_of(DLManagedTensorVersioned* managed) { return make_capsule(managed); }

const cw_tensor* owned_tensor(py::handle object) { return object.cast<const cw::Tensor&>().get(); }

const Anchors* lender_of(py::handle tensor) {
  static const py::handle name = PyUnicode_InternFromString("_lender");
  const py::object lender = tensor.attr(name);
  return lender.is_none() ? nullptr : &lender.cast<const Anchors&>();
}

void bind_tensors(py::module_& module) {
  // A release may wait for the device. A deleter takes the GIL if it needs it.
  py::class_<cw::Tensor>(module, "Tensor", py::module_local(), py::release_gil_before_calling_cpp_dtor())
      .def(py::init<const cw::Tensor&>())
      .def("_export", produce)
      .def("_copy", copy)
      .def("_freeze", &cw::Tensor::freeze)
      .def("_split", &cw::Tensor::split)
      .def("_extent",
           [](const cw::Tensor& tensor) {
             const Extent extent = extent_of(tensor.view());
             return std::pair(extent.start, extent.stop);
           })
      .def("_layout",
           [](const cw::Tensor& tensor) {
             const DLTensor& view = tensor.view();
             return py::make_tuple(std::vector(view.shape, view.shape + view.ndim),
                                   std::tuple(view.dtype.code, view.dtype.bits, view.dtype.lanes),
                                   std::tuple(static_cast<int>(view.device.device_type), view.device.device_id));
           })
      .def(
          "_ownership",
          [](const cw::Tensor& tensor) {
            const cw_ownership found = tensor.ownership();
            return std::tuple(found.origin == CW_ORIGIN_IMPORTED, found.writable != 0, found.pending_reads,
                              found.pending_writes);
          },
          py::call_guard<WithoutGil>());
  module.def("consume", consume);
  module.def(
      "allocate",
      [](const std::vector<int64_t>& shape, std::tuple<uint8_t, uint8_t, uint16_t> dtype, std::tuple<int, int> device) {
        cw_tensor* tensor = nullptr;
        const auto [code, bits, lanes] = dtype;
        cw::throw_if_error(cw_tensor_allocate(shape.data(), static_cast<int32_t>(shape.size()), {code, bits, lanes},
                                              {static_cast<DLDeviceType>(std::get<0>(device)), std::get<1>(device)},
                                              &tensor));
        return cw::Tensor(tensor);
      },
      py::call_guard<WithoutGil>());
}

}  // namespace crosswarp::python
