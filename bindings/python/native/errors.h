// Turns the library's errors into the exceptions of _errors.py. It needs the GIL.
#pragma once

#include <pybind11/pybind11.h>

#include <crosswarp/crosswarp.hpp>
#include <string>

namespace crosswarp::python {

namespace py = pybind11;

// Text from a package need not be valid UTF-8.
py::str decode(const std::string& text);

// Sets the Python exception that stands for this error. One that is already set becomes its cause.
void set_error(cw_code code, const std::string& message, const std::string& kernel, const std::string& argument);

// What to say of an array whose library raised this when asked for its memory.
std::string failed_export(const py::error_already_set& error);

inline void set_error(const cw::Error& error) {
  set_error(error.code(), error.what(), error.kernel(), error.argument());
}

// Owns the new reference that a CPython function returned, or throws its exception if that is null.
inline pybind11::object take_result(PyObject* result) {
  if (result == nullptr) throw pybind11::error_already_set();
  return pybind11::reinterpret_steal<pybind11::object>(result);
}

// Gives what `body` returns, as a CPython slot must: a new reference, or null with an exception set.
template <class Body>
PyObject* in_slot(Body body) {
  try {
    return body().release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

}  // namespace crosswarp::python
