#include "bindings/python/native/producer.h"

#include <unordered_map>

namespace crosswarp::python {
namespace {

bool is_true(PyObject* result) {
  if (result == nullptr) throw py::error_already_set();
  const bool truth = result == Py_True;
  Py_DECREF(result);
  return truth;
}

const DLPackExchangeAPI* find_table(const py::object& capsule) {
  if (capsule.is_none()) return nullptr;
  const auto* header = py::capsule(capsule).get_pointer<const DLPackExchangeAPIHeader>();
  while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION) header = header->prev_api;
  const auto* table = reinterpret_cast<const DLPackExchangeAPI*>(header);
  return table != nullptr && table->dltensor_from_py_object_no_sync != nullptr ? table : nullptr;
}

}  // namespace

Torch::Torch(const py::object& hooks)
    : table(find_table(hooks.attr("exchange_table"))),
      requires_grad(hooks.attr("requires_grad")),
      is_neg(hooks.attr("is_neg")),
      is_conj(hooks.attr("is_conj")),
      is_grad_enabled(hooks.attr("is_grad_enabled")),
      increment_version(hooks.attr("increment_version")) {}

const char* Torch::objection(PyObject* tensor, bool complex) const {
  if (is_true(Py_TYPE(requires_grad.ptr())->tp_descr_get(requires_grad.ptr(), tensor, nullptr)) &&
      is_true(PyObject_CallNoArgs(is_grad_enabled.ptr()))) {
    return "requires grad, but a kernel records no gradient; call under torch.no_grad(), or pass its detach()";
  }
  if (is_true(PyObject_CallOneArg(is_neg.ptr(), tensor))) {
    return "is a negated view, whose memory holds the opposite values; pass its resolve_neg()";
  }
  if (complex && is_true(PyObject_CallOneArg(is_conj.ptr(), tensor))) {
    return "is a conjugate view, whose memory holds the unconjugated values; pass its resolve_conj()";
  }
  return nullptr;
}

const Producer& producer_of(PyObject* object) {
  // Guarded by the GIL. Never destroyed, since that would be after the interpreter.
  static auto& known = *new std::unordered_map<PyTypeObject*, Producer>;
  static const Producer* last = nullptr;

  PyTypeObject* type = Py_TYPE(object);
  if (last != nullptr && last->type.ptr() == reinterpret_cast<PyObject*>(type)) return *last;
  auto found = known.find(type);
  if (found == known.end()) {
    Producer producer{.type = py::type::of(object)};
    const py::module_ producers = py::module_::import("crosswarp._producers");
    producer.hooks = producers.attr("producer_for")(producer.type);
    if (py::isinstance(producer.hooks, producers.attr("Torch"))) producer.torch.emplace(producer.hooks);
    found = known.emplace(type, std::move(producer)).first;
  }
  last = &found->second;
  return *last;
}

}  // namespace crosswarp::python
