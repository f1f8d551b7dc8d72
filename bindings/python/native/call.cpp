#include "bindings/python/native/call.h"

#include <algorithm>
#include <array>
#include <bit>
#include <exception>

#include "bindings/python/native/checking.h"
#include "bindings/python/native/errors.h"
#include "bindings/python/native/extent.h"
#include "bindings/python/native/gil.h"
#include "bindings/python/native/graph.h"
#include "bindings/python/native/producer.h"
#include "bindings/python/native/tensor.h"

namespace crosswarp::python {
namespace {

constexpr size_t kNobody = kMaxParameters;

py::object helper(const char* name) { return py::module_::import("crosswarp._producers").attr(name); }

std::string type_name(PyObject* object) { return Py_TYPE(object)->tp_name; }

bool is_contiguous(const DLTensor& tensor) {
  int64_t stride = 1;
  for (int32_t axis = tensor.ndim; tensor.strides != nullptr && axis-- > 0; stride *= tensor.shape[axis]) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != stride) return false;
  }
  return true;
}

// Lives on the stack, so its arrays are initialised only as far as they are used.
class Call {
 public:
  explicit Call(const Kernel& kernel) : kernel_(kernel), count_(kernel.parameters.size()) {
    std::fill_n(objects_.begin(), count_, nullptr);
  }

  py::object run(std::span<PyObject* const> positional, PyObject* keywords) {
    match(positional, keywords);
    for (size_t i = 0; i < count_; ++i) read(i);
    // A capsule's producer is told the launch's stream, which depends on every tensor.
    for (const size_t i : by_capsule_) {
      // Asking an object again may free what it gave before.
      const size_t first = *std::ranges::find(by_capsule_, objects_[i], [&](size_t it) { return objects_[it]; });
      args_[i] = first == i ? import_capsule(i, objects_[i]) : args_[first];
    }
    if (PyObject* graph = recorder()) {
      record(graph);
    } else {
      launch();
      adopt_outputs();
    }
    return results(kernel_.outputs);
  }

  py::object run_if_plain(const OperatorCall& call) {
    if (recorder() != nullptr) return {};
    std::ranges::copy(call.arguments, objects_.begin());
    for (const size_t i : call.results) objects_[i] = Py_Ellipsis;
    for (size_t i = 0; i < count_; ++i) {
      const bool is_given = objects_[i] != nullptr && objects_[i] != Py_None && !is_wanted(i);
      if (!is_given || kernel_.parameters[i].mode == CW_MODE_SCALAR) {
        read(i);
      } else if (!read_if_plain(i) || (((call.contiguous >> i) & 1) != 0 && !is_contiguous(tensors_[i]))) {
        return {};
      }
    }
    if (first_tensor_ == kNobody || (!call.is_dispatched && producers_[first_tensor_]->torch->is_observed())) return {};
    if (!call.dtypes.empty() && std::ranges::none_of(call.dtypes, [&](const auto& row) { return has_dtypes(row); }))
      return {};
    if (call.outputs_may_vary && !has_final_outputs()) return {};
    launch();
    return results(call.results);
  }

 private:
  bool read_if_plain(size_t index) {
    const Producer& producer = producer_of(objects_[index]);
    if (!producer.has_table() || !producer.torch->has_plain_class() ||
        !producer.torch->read_if_plain(objects_[index], false, torch_thread_, tensors_[index])) {
      return false;
    }
    producers_[index] = &producer;
    first_tensor_ = std::min(first_tensor_, index);
    take_view(index);
    return tensors_[index].device.device_type == kDLCPU || tensors_[index].device.device_type == kDLCUDA;
  }

  bool has_dtypes(std::span<const DLDataType> wanted) const {
    for (size_t i = 0; i < count_; ++i) {
      if (args_[i].kind == CW_ARG_VIEW &&
          std::bit_cast<uint32_t>(tensors_[i].dtype) != std::bit_cast<uint32_t>(wanted[i]))
        return false;
    }
    return true;
  }

  // An ellipsis asks for an output that would default to None.
  bool is_wanted(size_t index) const {
    return objects_[index] == Py_Ellipsis && kernel_.parameters[index].mode == CW_MODE_OUT;
  }

  // Whether the outputs are those that tracing would give, whichever variant runs.
  bool has_final_outputs() const {
    const cw_infer_options options{
        .struct_size = sizeof options, .device = tensors_[first_tensor_].device, .stream = options_.stream};
    cw_inference* inference = nullptr;
    cw_error_free(cw_infer(kernel_.handle.get(), args_.data(), count_, &options, &inference));
    const bool is_final = cw_inference_is_final(inference) != 0;
    cw_inference_release(inference);
    return is_final;
  }

  void launch() {
    const Producer* like = first_tensor_ == kNobody ? nullptr : producers_[first_tensor_];
    if (like != nullptr && like->has_table() && like->torch->can_allocate(torch_thread_)) allocator_ = &*like->torch;
    enter_library([&] { return cw_launch(kernel_.handle.get(), args_.data(), count_, &options_); });
    for (const auto& [index, tensor] : fresh_) {
      if (index != CW_SCRATCH) objects_[index] = keep(allocator_->wrap(tensor));
    }
    mark_written();
  }

  [[noreturn]] void refuse(const std::string& message, const std::string& argument = {}) const {
    std::string text = kernel_.full_name + ": " + message + "\n  ";
    for (const char c : kernel_.handle.signature()) text += c == '\n' ? std::string("\n  ") : std::string(1, c);
    set_error(CW_ERROR_CONTRACT, text, kernel_.full_name, argument);
    throw py::error_already_set();
  }

  [[noreturn]] void refuse(size_t index, const std::string& message) const {
    const std::string name = kernel_.parameters[index].name;
    refuse(name + " " + message, name);
  }

  // A framework's own exception becomes the cause of one that names the argument.
  template <class Action>
  auto reading(size_t index, Action action) const {
    try {
      return action();
    } catch (py::error_already_set& error) {
      if (!error.matches(PyExc_Exception)) throw;
      const std::string message = failed_export(error);
      error.restore();
      refuse(index, message);
    }
  }

  void match(std::span<PyObject* const> positional, PyObject* keywords) {
    if (positional.size() > kernel_.positional.size()) {
      refuse(std::to_string(positional.size()) + " positional arguments were given, but it takes " +
             std::to_string(kernel_.positional.size()) +
             (kernel_.outputs.empty() ? "" : "; outputs are passed by keyword"));
    }
    for (size_t i = 0; i < positional.size(); ++i) objects_[kernel_.positional[i]] = positional[i];
    const Py_ssize_t keyword_count = keywords == nullptr ? 0 : PyTuple_GET_SIZE(keywords);
    for (Py_ssize_t i = 0; i < keyword_count; ++i) {
      match_keyword(PyTuple_GET_ITEM(keywords, i), positional.data()[positional.size() + i]);
    }
  }

  void match_keyword(py::handle keyword, PyObject* value) {
    auto found = std::ranges::find_if(kernel_.names, [&](py::handle name) { return name.is(keyword); });
    if (found == kernel_.names.end()) {
      if (PyUnicode_CompareWithASCIIString(keyword.ptr(), "stream") == 0) return choose_stream(value);
      found = std::ranges::find_if(kernel_.names, [&](py::handle name) { return name.equal(keyword); });
    }
    if (found == kernel_.names.end()) refuse("it has no parameter " + std::string(py::repr(keyword)));
    const size_t index = found - kernel_.names.begin();
    if (objects_[index] != nullptr) refuse(index, "was given twice");
    objects_[index] = value;
  }

  void choose_stream(py::handle stream) {
    if (stream.is_none()) return;
    const py::object handle = helper("stream_handle")(stream);
    if (handle.is_none()) {
      refuse("stream is " + std::string(py::repr(stream)) + ", but must be a CUDA stream or its address", "stream");
    }
    use_stream(PyLong_AsVoidPtr(handle.ptr()));
  }

  // The first stream named is the launch's. The rest are joined.
  void use_stream(void* stream) {
    if (!has_stream_) {
      options_.stream = stream;
      has_stream_ = true;
    } else if (stream != options_.stream && std::ranges::count(joined_, stream) == 0) {
      joined_.push_back(stream);
    }
  }

  void read(size_t index) {
    PyObject* object = objects_[index];
    producers_[index] = nullptr;
    if (object == nullptr) {
      args_[index] = cw::omitted;
    } else if (is_wanted(index)) {
      args_[index] = cw::allocated;
    } else if (object == Py_None) {
      // As in NumPy, `out=None` asks for a new array.
      const cw_parameter& parameter = kernel_.parameters[index];
      const bool allocate = parameter.mode == CW_MODE_OUT && (parameter.flags & CW_PARAMETER_OPTIONAL) == 0;
      args_[index] = allocate ? cw::omitted : cw::none;
    } else if (kernel_.parameters[index].mode == CW_MODE_SCALAR) {
      args_[index] = read_scalar(index, object);
    } else {
      read_tensor(index, object);
    }
  }

  cw_arg read_scalar(size_t index, PyObject* object) const {
    if (PyFloat_Check(object)) return cw_arg_float(PyFloat_AS_DOUBLE(object));
    if (PyBool_Check(object)) return cw_arg_bool(object == Py_True);
    if (!PyLong_Check(object)) {
      const py::object number = helper("plain_number")(py::handle(object));
      if (number.is_none()) refuse(index, "is a " + type_name(object) + ", but must be a number");
      return read_scalar(index, number.ptr());
    }
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow == 0) return cw_arg_int(value);
    const uint64_t large = PyLong_AsUnsignedLongLong(object);
    if (PyErr_Occurred() == nullptr) return cw_arg_uint(large);
    PyErr_Clear();
    const std::string bits = py::str(py::handle(object).attr("bit_length")());
    refuse(index,
           "is an integer of " + bits + " bits, but must lie between -2**63 and 2**64 - 1, or be passed as a float");
  }

  void read_tensor(size_t index, PyObject* object) {
    const Producer& producer = producer_of(object);
    producers_[index] = &producer;
    first_tensor_ = std::min(first_tensor_, index);
    if (producer.has_table()) {
      import_view(index, object);
    } else if (producer.is_owned) {
      import_owned(index, object);
    } else {
      if (producer.torch) heed(index, producer.torch->objection(object, false));
      // A library's arrays are on one device, or the call is refused, so they share a stream.
      if (producer.is_foreign || by_capsule_.empty() || producers_[by_capsule_.back()] != &producer)
        find_stream(index, object);
      by_capsule_.push_back(index);
    }
  }

  void heed(size_t index, const std::string& objection) const {
    if (!objection.empty()) refuse(index, objection);
  }

  void import_owned(size_t index, PyObject* object) {
    args_[index] = cw_arg_tensor(owned_tensor(object));
    const Anchors* lender = lender_of(object);
    if (lender == nullptr) return;
    heed(index, lender->objection());
    if (kernel_.parameters[index].mode != CW_MODE_IN) written_lenders_.push_back(lender);
  }

  void import_view(size_t index, PyObject* object) {
    const Torch& torch = *producers_[index]->torch;
    heed(index, reading(index, [&] { return torch.read(object, false, torch_thread_, tensors_[index]); }));
    take_view(index);
  }

  // Of a tensor that the exchange table has read.
  void take_view(size_t index) {
    const DLTensor& tensor = tensors_[index];
    args_[index] = cw_arg_view(&tensor);
    if (tensor.device.device_type != kDLCUDA || std::exchange(asked_table_, true)) return;
    reading(index, [&] {
      void* stream = nullptr;
      if (producers_[index]->torch->table()->current_work_stream(kDLCUDA, tensor.device.device_id, &stream) != 0)
        throw py::error_already_set();
      use_stream(stream);
    });
  }

  void find_stream(size_t index, PyObject* object) {
    const py::object stream = reading(index, [&] { return producers_[index]->stream(py::handle(object)); });
    if (stream.is_none()) return;
    if (stream.ptr() == Py_Ellipsis) {
      options_.flags |= CW_LAUNCH_BLOCKING;
    } else {
      use_stream(PyLong_AsVoidPtr(stream.ptr()));
    }
  }

  // The capsule is borrowed, not consumed: dropping it runs its deleter.
  cw_arg import_capsule(size_t index, PyObject* object) {
    const auto stream = reinterpret_cast<uintptr_t>(options_.stream);
    PyObject* capsule =
        keep(reading(index, [&] { return producers_[index]->export_capsule(py::handle(object), stream); }));
    if (PyCapsule_IsValid(capsule, "dltensor") != 0) {
      // Without flags, nothing says that it may be written.
      return cw_arg_read_only(&static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, "dltensor"))->dl_tensor);
    }
    if (PyCapsule_IsValid(capsule, "dltensor_versioned") == 0) {
      refuse(index, "gave a " + type_name(capsule) + " from __dlpack__, but must give an unused DLPack capsule");
    }
    const auto* managed = static_cast<DLManagedTensorVersioned*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
    if (managed->version.major != DLPACK_MAJOR_VERSION) {
      refuse(index, "has DLPack version " + std::to_string(managed->version.major) + ", but must have version 1");
    }
    if ((managed->flags & DLPACK_FLAG_BITMASK_IS_COPIED) != 0 && recorder() != nullptr) {
      refuse(index, "is exported as a copy, so a replay would never see its new values");
    }
    // A write to a copy would be lost.
    const bool read_only = (managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) != 0;
    return read_only ? cw_arg_read_only(&managed->dl_tensor) : cw_arg_view(&managed->dl_tensor);
  }

  PyObject* keep(py::object object) { return kept_.emplace_back(std::move(object)).ptr(); }

  template <class Enter>
  void enter_library(Enter enter) {
    options_.flags |= checking_flag();
    options_.join = joined_.data();
    options_.join_count = joined_.size();
    options_.allocate = allocate;
    options_.allocate_context = this;
    thread_ = PyEval_SaveThread();
    cw_error* failure = enter();
    crosswarp_retake_gil(thread_);
    if (failure == nullptr) return;
    const cw::Error error(failure);
    if (allocation_failure_) std::rethrow_exception(allocation_failure_);
    set_error(error);
    throw py::error_already_set();
  }

  void record(py::handle graph) {
    cw_call* prepared = nullptr;
    enter_library([&] { return cw_call_prepare(kernel_.handle.get(), args_.data(), count_, &options_, &prepared); });
    const py::object call = py::cast(cw::Call(prepared));
    py::list arrays;
    for (size_t i = 0; i < count_; ++i) {
      if (producers_[i] == nullptr) continue;
      const cw_parameter& parameter = kernel_.parameters[i];
      const Extent extent = extent_of(view_of(i));
      arrays.append(py::make_tuple(parameter.name, py::handle(objects_[i]), py::make_tuple(extent.start, extent.stop),
                                   parameter.mode != CW_MODE_OUT, parameter.mode != CW_MODE_IN));
    }
    py::list kept;
    for (const py::object& object : kept_) kept.append(object);
    graph.attr("add_call")(decode(kernel_.full_name), call, arrays, kept);
  }

  const DLTensor& view_of(size_t index) const {
    if (args_[index].kind == CW_ARG_VIEW) return *args_[index].value.view;
    return args_[index].kind == CW_ARG_TENSOR ? *cw_tensor_view(args_[index].value.tensor) : tensors_[index];
  }

  static int allocate(void* context, const cw_allocation* request, void** data) {
    Call& self = *static_cast<Call*>(context);
    if (self.allocator_ != nullptr) {
      if (Torch::Fresh made = self.allocator_->allocate(*request, data)) {
        self.fresh_.emplace_back(request->parameter, std::move(made));
        return 0;
      }
      *data = nullptr;
    }
    crosswarp_retake_gil(self.thread_);
    try {
      *data = request->parameter == CW_SCRATCH ? self.make_scratch(*request) : self.make_output(*request);
    } catch (const std::exception&) {
      self.allocation_failure_ = std::current_exception();
    }
    self.thread_ = PyEval_SaveThread();
    return self.allocation_failure_ ? 1 : 0;
  }

  // Of the first tensor's kind. If that cannot be made: None, or a string that says why.
  PyObject* make_array(const cw_allocation& request) {
    const std::span<const int64_t> shape(request.shape, request.ndim);
    const py::handle like = objects_[first_tensor_];
    const Producer& producer = *producers_[first_tensor_];
    const py::tuple dtype = py::make_tuple(request.dtype.code, request.dtype.bits, request.dtype.lanes);
    return keep(producer.empty(like, as_tuple(shape), dtype, request.alignment));
  }

  // `index` is the parameter that a refusal names.
  void* read_made(size_t index, PyObject* made, DLTensor& tensor) {
    const Producer& producer = producer_of(made);
    if (producer.is_owned) {
      tensor = *cw_tensor_view(owned_tensor(made));
    } else if (!producer.has_table()) {
      tensor = *import_capsule(index, made).value.view;
    } else {
      heed(index, producer.torch->read(made, true, torch_thread_, tensor));
    }
    return static_cast<char*>(tensor.data) + tensor.byte_offset;
  }

  void* make_output(const cw_allocation& request) {
    const size_t index = request.parameter;
    if (first_tensor_ == kNobody)
      refuse(index, "was left out, but there is no other tensor to say what kind to allocate");
    objects_[index] = make_array(request);
    if (objects_[index] == Py_None) {
      refuse(index, "was left out, but cannot be allocated as a " + type_name(objects_[first_tensor_]) + "; pass it");
    }
    if (PyUnicode_Check(objects_[index])) refuse(index, py::str(objects_[index]));
    producers_[index] = &producer_of(objects_[index]);
    if (producers_[index]->is_owned) *request.owner = owned_tensor(objects_[index]);
    return read_made(index, objects_[index], tensors_[index]);
  }

  // It goes back to the framework when the call ends, and is reused only in the order of the framework's stream.
  void* make_scratch(const cw_allocation& request) {
    const Producer* like = first_tensor_ == kNobody ? nullptr : producers_[first_tensor_];
    const bool has_framework = like != nullptr && !like->is_owned && !like->is_foreign && !like->adopt;
    PyObject* scratch = has_framework ? make_array(request) : Py_None;
    DLTensor tensor{};
    return scratch == Py_None ? nullptr : read_made(first_tensor_, scratch, tensor);
  }

  // So that autograd notices when a tensor that it saved has been overwritten.
  void mark_written() const {
    for (size_t i = 0; i < count_; ++i) {
      const bool written = args_[i].kind == CW_ARG_VIEW && kernel_.parameters[i].mode != CW_MODE_IN;
      if (written && producers_[i]->torch) producers_[i]->torch->mark_written(objects_[i]);
    }
    for (const Anchors* lender : written_lenders_) lender->mark_written();
  }

  void adopt_outputs() {
    if (first_tensor_ == kNobody || !producers_[first_tensor_]->adopt) return;
    for (const size_t i : kernel_.outputs) {
      if (args_[i].kind == CW_ARG_OMITTED && objects_[i] != nullptr)
        objects_[i] = keep(producers_[first_tensor_]->adopt(py::handle(objects_[i])));
    }
  }

  py::object results(std::span<const size_t> outputs) const {
    const auto output = [&](size_t i) {
      PyObject* object = objects_[outputs[i]];
      return py::reinterpret_borrow<py::object>(object == nullptr ? Py_None : object);
    };
    if (outputs.empty()) return py::none();
    if (outputs.size() == 1) return output(0);
    py::tuple all(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) all[i] = output(i);
    return all;
  }

  const Kernel& kernel_;
  size_t count_;
  std::array<PyObject*, kMaxParameters> objects_;
  std::array<const Producer*, kMaxParameters> producers_;
  std::array<cw_arg, kMaxParameters> args_;
  std::array<DLTensor, kMaxParameters> tensors_;
  size_t first_tensor_ = kNobody;
  std::vector<size_t> by_capsule_;
  std::vector<py::object> kept_;
  std::vector<const Anchors*> written_lenders_;
  Torch::Thread torch_thread_;
  const Torch* allocator_ = nullptr;                    // If PyTorch can give memory without the GIL.
  std::vector<std::pair<size_t, Torch::Fresh>> fresh_;  // What it has given, by parameter.

  cw::LaunchOptions options_;
  bool has_stream_ = false;
  bool asked_table_ = false;
  std::vector<void*> joined_;

  PyThreadState* thread_ = nullptr;
  std::exception_ptr allocation_failure_;
};

}  // namespace

py::object call(const Kernel& kernel, std::span<PyObject* const> positional, PyObject* keywords) {
  return Call(kernel).run(positional, keywords);
}

py::object call_if_plain(const Kernel& kernel, const OperatorCall& call) { return Call(kernel).run_if_plain(call); }

}  // namespace crosswarp::python
