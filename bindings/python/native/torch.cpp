#include "bindings/python/native/torch.h"

#include <pybind11/stl.h>

#include <algorithm>
#include <bit>

#include "bindings/python/native/errors.h"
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
      table_(find_table(torch_.attr("Tensor"))),
      objection_(hooks.attr("objection")),
      has_own_dispatch_(hooks.attr("has_own_dispatch").cast<bool>()),
      has_plain_class_(hooks.attr("has_plain_class").cast<bool>()),
      autocast_keys_(hooks.attr("autocast_keys").cast<decltype(autocast_keys_)>()),
      unusual_keys_(hooks.attr("unusual_keys").cast<decltype(unusual_keys_)>()),
      forward_level_(hooks.attr("forward_level").cast<decltype(forward_level_)>()),
      direct_(LibTorch::find(some_tensor)) {}

std::string Torch::objection(PyObject* tensor, bool ignores_gradient) const {
  const py::object found = objection_(py::handle(tensor), ignores_gradient);
  return found.is_none() ? std::string() : found.cast<std::string>();
}

std::string Torch::read(PyObject* tensor, bool ignores_gradient, Thread& thread, DLTensor& view) const {
  if (read_if_plain(tensor, ignores_gradient, thread, view)) return {};
  std::string found = objection(tensor, ignores_gradient);
  if (found.empty() && table_->dltensor_from_py_object_no_sync(tensor, &view) != 0) throw py::error_already_set();
  return found;
}

bool Torch::read_if_plain(PyObject* tensor, bool ignores_gradient, Thread& thread, DLTensor& view) const {
  if (!direct_ || !is_ordinary(thread) || !has_plain_flags(tensor, ignores_gradient)) return false;
  if (table_->dltensor_from_py_object_no_sync(tensor, &view) == 0) return fits_storage(tensor, view);
  PyErr_Clear();
  return false;
}

bool Torch::is_observed() const {
  return direct_->has_observers() || direct_->has_function_mode() ||
         !std::ranges::all_of(autocast_keys_, direct_->is_key_excluded);
}

bool Torch::is_ordinary(Thread& thread) const {
  if (thread) return *thread;
  PyObject* level = PyDict_GetItem(forward_level_.first.ptr(), forward_level_.second.ptr());
  thread =
      level != nullptr && PyLong_AsLong(level) < 0 && std::ranges::none_of(unusual_keys_, direct_->is_key_included);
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

Torch::Fresh Torch::allocate(const cw_allocation& request, void** data) const {
  const bool on_gpu = request.device.device_type == kDLCUDA;
  // Bytes take half as long as a tensor.
  if (int32_t gpu = -1; on_gpu && request.parameter == CW_SCRATCH && direct_->raw_alloc != nullptr &&
                        direct_->current_gpu(&gpu) == 0 && gpu == request.device.device_id) {
    return {direct_->raw_alloc(request.bytes, data) == 0 ? *data : nullptr, direct_->raw_delete};
  }
  const size_t promised_alignment = on_gpu ? 512 : 64;
  const auto bits_of = [](DLDataType dtype) { return std::bit_cast<uint32_t>(dtype); };
  const auto dtype =
      std::ranges::find(direct_->dtypes, bits_of(request.dtype), [&](const auto& it) { return bits_of(it.first); });
  std::array<int64_t, kMaxDirectRank> strides;
  void* made = nullptr;
  if (dtype != direct_->dtypes.end() && request.alignment <= promised_alignment &&
      request.ndim <= std::ssize(strides)) {
    int64_t stride = 1;
    for (int32_t axis = request.ndim; axis-- > 0; stride *= std::max<int64_t>(request.shape[axis], 1))
      strides[axis] = stride;
    direct_->empty_strided(request.ndim, request.shape, strides.data(), dtype->second,
                           on_gpu ? direct_->cuda_type() : direct_->cpu_type(), on_gpu ? request.device.device_id : -1,
                           &made);
  }
  Fresh tensor(made, direct_->delete_tensor_object);
  if (tensor && direct_->get_data_ptr(made, data) != 0) tensor.reset();
  return tensor;
}

py::object Torch::wrap(const Fresh& tensor) const { return take_result(direct_->wrap(tensor.get())); }

void Torch::mark_written(PyObject* tensor) const {
  if (!direct_) {
    torch_.attr("autograd").attr("graph").attr("increment_version")(py::handle(tensor));
  } else if (!direct_->is_inference(LibTorch::tensor_in(tensor))) {  // Which has no counter, and would throw.
    direct_->bump_version(LibTorch::tensor_in(tensor));
  }
}

}  // namespace crosswarp::python
