#include "bindings/python/native/kernel.h"

#include <structmember.h>

#include <array>

#include "bindings/python/native/call.h"
#include "bindings/python/native/errors.h"

namespace crosswarp::python {
namespace {

struct KernelObject {
  PyObject base;
  vectorcallfunc vectorcall;
  Kernel* kernel;
};

const Kernel& kernel_of(PyObject* self) { return *reinterpret_cast<KernelObject*>(self)->kernel; }

PyObject* vectorcall(PyObject* self, PyObject* const* args, size_t count, PyObject* keywords) {
  try {
    return call(kernel_of(self), {args, static_cast<size_t>(PyVectorcall_NARGS(count))}, keywords).release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

void deallocate(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  delete &kernel_of(self);
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* represent(PyObject* self) {
  const std::string signature = kernel_of(self).handle.signature();
  return decode("<crosswarp.Kernel " + signature + ">").release().ptr();
}

PyObject* get_name(PyObject* self, void* /*closure*/) { return decode(kernel_of(self).handle.name()).release().ptr(); }

}  // namespace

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
  static std::array<PyMemberDef, 2> members{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(KernelObject, vectorcall), READONLY}}};
  static std::array<PyGetSetDef, 2> properties{{{"__name__", get_name}}};
  std::array<PyType_Slot, 6> slots{{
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
  PyObject* type = PyType_FromSpec(&spec);
  if (type == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(type);
}

py::object wrap(py::handle type, Kernel kernel) {
  auto owned = std::make_unique<Kernel>(std::move(kernel));
  auto* object = PyObject_New(KernelObject, reinterpret_cast<PyTypeObject*>(type.ptr()));
  if (object == nullptr) throw py::error_already_set();
  object->vectorcall = vectorcall;
  object->kernel = owned.release();
  return py::reinterpret_steal<py::object>(&object->base);
}

}  // namespace crosswarp::python
