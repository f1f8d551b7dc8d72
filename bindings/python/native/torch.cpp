#include "bindings/python/native/torch.h"

#include <dlfcn.h>

namespace crosswarp::python {
namespace {

const DLPackExchangeAPI* find_table(const py::object& tensor_class) {
  const py::object capsule = py::getattr(tensor_class, "__dlpack_c_exchange_api__", py::none());
  if (!py::isinstance<py::capsule>(capsule)) return nullptr;
  const auto* header = py::capsule(capsule).get_pointer<const DLPackExchangeAPIHeader>();
  while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION) header = header->prev_api;
  const auto* table = reinterpret_cast<const DLPackExchangeAPI*>(header);
  return table != nullptr && table->dltensor_from_py_object_no_sync != nullptr ? table : nullptr;
}

const void* const* native_tensor(PyObject* tensor) { return reinterpret_cast<const void* const*>(tensor + 1); }

bool ask(PyObject* tensor, const char* method) { return py::handle(tensor).attr(method)().cast<bool>(); }

}  // namespace

Torch::Torch(py::handle some_tensor)
    : torch_(py::module_::import("torch")),
      new_empty_(torch_.attr("Tensor").attr("new_empty")),
      table_(find_table(torch_.attr("Tensor"))) {
  const py::bytes path = py::module_::import("os").attr("fsencode")(torch_.attr("_C").attr("__file__"));
  void* library = ::dlopen(std::string(path).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  const auto find = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(::dlsym(library, symbol));
    return function != nullptr;
  };
  is_direct_ = library != nullptr &&
               *native_tensor(some_tensor.ptr()) == PyLong_AsVoidPtr(some_tensor.attr("_cdata").ptr()) &&
               find(direct_.requires_grad, "_ZNK3c1010TensorImpl13requires_gradEv") &&
               find(direct_.is_neg, "_ZN2at6native6is_negERKNS_6TensorE") &&
               find(direct_.is_inference, "_ZN2at6native12is_inferenceERKNS_6TensorE") &&
               find(direct_.bump_version, "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE");
}

const char* Torch::objection(PyObject* tensor, bool complex) const {
  const bool requires_grad = is_direct_ ? direct_.requires_grad(*native_tensor(tensor))
                                        : py::handle(tensor).attr("requires_grad").cast<bool>();
  if (requires_grad && ask(torch_.ptr(), "is_grad_enabled")) {
    return "requires grad, but a kernel records no gradient; call under torch.no_grad(), or pass its detach()";
  }
  if (is_direct_ ? direct_.is_neg(native_tensor(tensor)) : ask(tensor, "is_neg")) {
    return "is a negated view, whose memory holds the opposite values; pass its resolve_neg()";
  }
  if (complex && ask(tensor, "is_conj")) {
    return "is a conjugate view, whose memory holds the unconjugated values; pass its resolve_conj()";
  }
  return nullptr;
}

py::object Torch::new_empty(PyObject* like, PyObject* shape) const {
  const std::array arguments{like, shape};
  PyObject* made = PyObject_Vectorcall(new_empty_.ptr(), arguments.data(), arguments.size(), nullptr);
  if (made == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(made);
}

void Torch::mark_written(PyObject* tensor) const {
  if (!is_direct_) {
    torch_.attr("autograd").attr("graph").attr("increment_version")(py::handle(tensor));
  } else if (!direct_.is_inference(native_tensor(tensor))) {  // Which has no counter, and would throw.
    direct_.bump_version(native_tensor(tensor));
  }
}

}  // namespace crosswarp::python
