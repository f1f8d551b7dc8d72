// How arrays of each Python type are read. crosswarp/_producers.py decides; this caches its answers.
#pragma once

#include <pybind11/pybind11.h>

#include <optional>

#include "bindings/python/native/torch.h"

namespace crosswarp::python {

namespace py = pybind11;

struct Producer {
  py::object type;   // Held, so that its address is never another type's.
  py::object hooks;  // A _producers.Producer.
  // Its methods, bound once.
  py::object stream;
  py::object export_capsule;
  py::object empty;
  py::object adopt;  // Null unless outputs must be converted once they are written.
  py::object place;  // Null if only a new export can tell where an array is.
  std::optional<Torch> torch;
  bool is_owned = false;
  bool is_foreign = false;  // Of no library that we know well: each array may have its own stream.

  bool has_table() const { return torch && torch->table() != nullptr; }
};

const Producer& producer_of(PyObject* object);

}  // namespace crosswarp::python
