#include "bindings/python/native/producer.h"

#include <crosswarp/crosswarp.hpp>
#include <unordered_map>

namespace crosswarp::python {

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
    if (py::isinstance(producer.hooks, producers.attr("Torch"))) producer.torch.emplace(object, producer.hooks);
    producer.stream = producer.hooks.attr("stream");
    producer.export_capsule = producer.hooks.attr("export");
    producer.empty = producer.hooks.attr("empty");
    producer.adopt = py::getattr(producer.hooks, "adopt", py::handle());
    producer.place = py::getattr(producer.hooks, "place", py::handle());
    producer.is_owned = py::isinstance<cw::Tensor>(object);
    producer.is_foreign = py::isinstance(producer.hooks, producers.attr("Foreign"));
    found = known.emplace(type, std::move(producer)).first;
  }
  last = &found->second;
  return *last;
}

}  // namespace crosswarp::python
