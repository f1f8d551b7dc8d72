// The least that a Python launcher can cost: three tensors through DLPack's exchange table, and no check.
#include <Python.h>
#include <dlpack/dlpack.h>

#include "bare_launch.h"

namespace {

const DLPackExchangeAPI* exchange;
CUfunction vecadd;

PyObject* setup(PyObject* /*module*/, PyObject* args) try {
  PyObject* table = nullptr;
  const char* fatbin = nullptr;
  if (PyArg_ParseTuple(args, "Os", &table, &fatbin) == 0) return nullptr;
  exchange = static_cast<const DLPackExchangeAPI*>(PyCapsule_GetPointer(table, "dlpack_exchange_api"));
  if (exchange == nullptr) return nullptr;
  vecadd = load_vecadd(fatbin);
  Py_RETURN_NONE;
} catch (const std::exception& error) {
  return PyErr_Format(PyExc_RuntimeError, "%s", error.what());
}

PyObject* launch(PyObject* /*module*/, PyObject* const* objects, Py_ssize_t /*count*/) {
  DLTensor t[3];
  for (int i = 0; i < 3; ++i) {
    if (exchange->dltensor_from_py_object_no_sync(objects[i], &t[i]) != 0) return nullptr;
  }
  void* stream = nullptr;
  if (exchange->current_work_stream(kDLCUDA, t[0].device.device_id, &stream) != 0) return nullptr;
  if (launch_vecadd(vecadd, t[0].data, t[1].data, t[2].data, static_cast<int>(t[0].shape[0]), stream) != CUDA_SUCCESS) {
    return PyErr_Format(PyExc_RuntimeError, "the launch failed");
  }
  Py_RETURN_NONE;
}

PyMethodDef methods[] = {
    {"setup", setup, METH_VARARGS},
    {"launch", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(launch)), METH_FASTCALL},
    {},
};
PyModuleDef module = {PyModuleDef_HEAD_INIT, "python_floor", nullptr, -1, methods};

}  // namespace

PyMODINIT_FUNC PyInit_python_floor() { return PyModule_Create(&module); }
