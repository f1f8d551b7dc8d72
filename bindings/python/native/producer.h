// How arrays of each Python type are read. crosswarp/_producers.py decides; this caches its answers.
#pragma once

#include <dlpack/dlpack.h>
#include <pybind11/pybind11.h>

#include <optional>

namespace crosswarp::python {

namespace py = pybind11;

// PyTorch's exchange table, and the checks that it leaves out. Each is resolved on the class once.
struct Torch {
  explicit Torch(const py::object& hooks);

  // Why a kernel may not be given this tensor, or null.
  const char* objection(PyObject* tensor, bool complex) const;

  const DLPackExchangeAPI* table;  // Null before PyTorch 2.10.
  py::object requires_grad;
  py::object is_neg;
  py::object is_conj;
  py::object is_grad_enabled;
  py::object increment_version;
};

struct Producer {
  py::object type;   // Held, so that its address is never another type's.
  py::object hooks;  // A _producers.Producer, or None for a type that is no array.
  std::optional<Torch> torch;

  bool has_table() const { return torch && torch->table != nullptr; }
};

const Producer& producer_of(PyObject* object);

}  // namespace crosswarp::python
