#include "bindings/python/native/torch.h"

#include <pybind11/stl.h>

#include <algorithm>
#include <memory>

#include "bindings/python/native/extent.h"

namespace crosswarp::python {
namespace {

constexpr size_t kMaxDirectRank = 8;

const DLPackExchangeAPI* find_table(const py::object& tensor_class) {
  const py::object capsule = py::getattr(tensor_class, "__dlpack_c_exchange_api__", py::none());
  if (!py::isinstance<py::capsule>(capsule)) return nullptr;
  const auto* header = py::capsule(capsule).get_pointer<const DLPackExchangeAPIHeader>();
  while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION) header = header->prev_api;
  const auto* table = reinterpret_cast<const DLPackExchangeAPI*>(header);
  return table != nullptr && table->dltensor_from_py_object_no_sync != nullptr ? table : nullptr;
}

}  // namespace

py::tuple as_tuple(std::span<const int64_t> shape) {
  py::tuple extents(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) extents[axis] = shape[axis];
  return extents;
}

Torch::Torch(py::handle some_tensor, py::handle hooks)
    : torch_(py::module_::import("torch")),
      tensor_class_(torch_.attr("Tensor")),
      table_(find_table(tensor_class_)),
      objection_(hooks.attr("objection")),
      has_own_dispatch_(hooks.attr("has_own_dispatch").cast<bool>()),
      unusual_keys_(hooks.attr("unusual_keys").cast<decltype(unusual_keys_)>()),
      forward_level_(hooks.attr("forward_level").cast<decltype(forward_level_)>()),
      are_transforms_active_(hooks.attr("are_transforms_active")),
      direct_(LibTorch::find(some_tensor)) {}

std::string Torch::objection(PyObject* tensor, bool ignores_gradient) const {
  const py::object found = objection_(py::handle(tensor), ignores_gradient);
  return found.is_none() ? std::string() : found.cast<std::string>();
}

std::string Torch::read(PyObject* tensor, bool ignores_gradient, Thread& thread, DLTensor& view) const {
  const bool is_plain = direct_ && is_ordinary(thread) && has_plain_flags(tensor, ignores_gradient);
  if (!is_plain) {
    if (std::string found = objection(tensor, ignores_gradient); !found.empty()) return found;
  }
  if (table_->dltensor_from_py_object_no_sync(tensor, &view) != 0) {
    py::error_already_set failure;
    if (std::string found = objection(tensor, ignores_gradient); !found.empty()) return found;
    throw std::move(failure);
  }
  return !is_plain || fits_storage(tensor, view) ? std::string() : objection(tensor, ignores_gradient);
}

bool Torch::is_ordinary(Thread& thread) const {
  if (thread) return *thread;
  if (direct_) {
    PyObject* level = PyDict_GetItem(forward_level_.first.ptr(), forward_level_.second.ptr());
    thread =
        level != nullptr && PyLong_AsLong(level) < 0 && std::ranges::none_of(unusual_keys_, direct_->is_key_included);
  } else {
    thread = !are_transforms_active_().cast<bool>();
  }
  return *thread;
}

bool Torch::has_plain_flags(PyObject* tensor, bool ignores_gradient) const {
  const void* const* native = LibTorch::tensor_in(tensor);
  return !has_own_dispatch_ && !direct_->is_neg(native) && !direct_->is_conj(native) &&
         (ignores_gradient || !direct_->requires_grad(*native) || !direct_->grad_mode_is_enabled());
}

// The table gives the storage's address plus the offset, even where that address is null.
bool Torch::fits_storage(PyObject* tensor, const DLTensor& view) const {
  const Extent extent = extent_of(view);
  if (extent.start == extent.stop) return true;
  int64_t bytes = 0;
  int64_t offset = 0;
  if (direct_->get_storage_size(LibTorch::tensor_in(tensor), &bytes) != 0 ||
      direct_->get_storage_offset(LibTorch::tensor_in(tensor), &offset) != 0) {
    return false;
  }
  const uintptr_t storage = extent.start - offset * element_bytes(view);
  return storage != 0 && extent.stop - storage <= static_cast<uintptr_t>(bytes);
}

PyObject* Torch::empty_directly(const void* like, std::span<const int64_t> shape) const {
  std::array<int64_t, kMaxDirectRank> strides;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= std::max<int64_t>(shape[axis], 1)) strides[axis] = stride;
  int32_t dtype = 0;
  int32_t type = 0;
  int32_t index = 0;
  void* made = nullptr;
  if (direct_->get_dtype(like, &dtype) != 0 || direct_->get_device_type(like, &type) != 0 ||
      direct_->get_device_index(like, &index) != 0 ||
      direct_->empty_strided(std::ssize(shape), shape.data(), strides.data(), dtype, type, index, &made) != 0) {
    return nullptr;
  }
  const std::unique_ptr<void, int32_t (*)(void*)> handle(made, direct_->delete_tensor_object);
  return direct_->wrap(made);
}

// A subclass may have its own idea of it. And only through Python does a failure come with its exception.
py::object Torch::new_empty(PyObject* like, std::span<const int64_t> shape) const {
  if (direct_ && py::type::handle_of(like).is(tensor_class_) && shape.size() <= kMaxDirectRank) {
    if (PyObject* made = empty_directly(LibTorch::tensor_in(like), shape))
      return py::reinterpret_steal<py::object>(made);
    PyErr_Clear();
  }
  return py::handle(like).attr("new_empty")(as_tuple(shape));
}

void Torch::mark_written(PyObject* tensor) const {
  if (!direct_) {
    torch_.attr("autograd").attr("graph").attr("increment_version")(py::handle(tensor));
  } else if (!direct_->is_inference(LibTorch::tensor_in(tensor))) {  // Which has no counter, and would throw.
    direct_->bump_version(LibTorch::tensor_in(tensor));
  }
}

}  // namespace crosswarp::python
