#include "bindings/python/native/kernel.h"

#include <structmember.h>

#include <algorithm>
#include <array>

#include "bindings/python/native/call.h"
#include "bindings/python/native/errors.h"

namespace crosswarp::python {
namespace {

struct KernelObject {
  PyObject base;
  vectorcallfunc vectorcall;
  Kernel* kernel;
  PyObject* package;  // The one that it came from, or null.
};

PyObject* vectorcall(PyObject* self, PyObject* const* args, size_t count, PyObject* keywords) {
  return in_slot(
      [&] { return call(kernel_of(self), {args, static_cast<size_t>(PyVectorcall_NARGS(count))}, keywords); });
}

void deallocate(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  delete &kernel_of(self);
  Py_XDECREF(reinterpret_cast<KernelObject*>(self)->package);
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* represent(PyObject* self) {
  const std::string lines = kernel_of(self).handle.signature();
  const auto others = std::ranges::count(lines, '\n');
  const std::string more = others == 0 ? "" : " and " + std::to_string(others) + " more";
  return decode("<crosswarp.Kernel " + lines.substr(0, lines.find('\n')) + more + ">").release().ptr();
}

PyObject* get_name(PyObject* self, void* /*closure*/) { return decode(kernel_of(self).handle.name()).release().ptr(); }

// `function` names the one in _reflection.py that words the attribute.
PyObject* reflect(PyObject* self, void* function) {
  return in_slot([&] {
    const Kernel& kernel = kernel_of(self);
    py::list parameters;
    for (const cw_parameter& parameter : kernel.parameters) {
      parameters.append(
          py::make_tuple(parameter.name, parameter.mode == CW_MODE_OUT, default_of(parameter.default_value)));
    }
    const py::object describe = py::module_::import("crosswarp._reflection").attr(static_cast<const char*>(function));
    return describe(decode(kernel.handle.signature()), parameters);
  });
}

// It binds to nothing, but help() takes an object for a function only if it has __get__.
PyObject* get_unbound(PyObject* self, PyObject* /*instance*/, PyObject* /*type*/) { return Py_NewRef(self); }

}  // namespace

const Kernel& kernel_of(PyObject* self) { return *reinterpret_cast<KernelObject*>(self)->kernel; }

py::object default_of(const cw_arg& arg) {
  switch (arg.kind) {
    case CW_ARG_NONE: return py::none();
    case CW_ARG_BOOL: return py::bool_(arg.value.i != 0);
    case CW_ARG_INT: return py::int_(arg.value.i);
    case CW_ARG_UINT: return py::int_(arg.value.u);
    case CW_ARG_FLOAT: return py::float_(arg.value.f);
    default: return py::ellipsis();
  }
}

Kernel::Kernel(const cw::Package& package, const std::string& name)
    : handle(package[name]), full_name(package.name() + "." + name), parameters(handle.parameters()) {
  if (parameters.size() > kMaxParameters)
    throw std::length_error(full_name + " has more parameters than this module can pass");
  for (size_t i = 0; i < parameters.size(); ++i) {
    names.push_back(py::reinterpret_steal<py::object>(PyUnicode_InternFromString(parameters[i].name)));
    (parameters[i].mode == CW_MODE_OUT ? outputs : positional).push_back(i);
  }
}

py::object make_kernel_type() {
  static std::array<PyMemberDef, 3> members{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(KernelObject, vectorcall), READONLY},
       {"_package", T_OBJECT_EX, offsetof(KernelObject, package)}}};
  static std::array<PyGetSetDef, 5> properties{{
      {"__name__", get_name},
      {"__qualname__", get_name},
      {.name = "__doc__", .get = reflect, .closure = const_cast<char*>("documentation")},
      {.name = "__signature__", .get = reflect, .closure = const_cast<char*>("signature")},
  }};
  std::array<PyType_Slot, 7> slots{{
      {Py_tp_descr_get, reinterpret_cast<void*>(get_unbound)},
      {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
      {Py_tp_dealloc, reinterpret_cast<void*>(deallocate)},
      {Py_tp_repr, reinterpret_cast<void*>(represent)},
      {Py_tp_members, members.data()},
      {Py_tp_getset, properties.data()},
  }};
  PyType_Spec spec{
      "crosswarp.Kernel", sizeof(KernelObject), 0,
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
      slots.data()};
  return take_result(PyType_FromSpec(&spec));
}

py::object wrap(py::handle type, Kernel kernel) {
  auto owned = std::make_unique<Kernel>(std::move(kernel));
  auto* object = PyObject_New(KernelObject, reinterpret_cast<PyTypeObject*>(type.ptr()));
  if (object == nullptr) throw py::error_already_set();
  object->vectorcall = vectorcall;
  object->package = nullptr;
  object->kernel = owned.release();
  return py::reinterpret_steal<py::object>(&object->base);
}

}  // namespace crosswarp::python
