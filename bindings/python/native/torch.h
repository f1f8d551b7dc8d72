// PyTorch's DLPack exchange table, and what that leaves out: autograd, tracing, and tensors that are not what their
// memory says. The rules are in _torch_objections.py. This asks them only about a tensor that is not plainly fine.
#pragma once

#include <crosswarp/crosswarp.h>
#include <pybind11/pybind11.h>

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "bindings/python/native/libtorch.h"

namespace crosswarp::python {

namespace py = pybind11;

py::tuple as_tuple(std::span<const int64_t> shape);

class Torch {
 public:
  // Whether this thread is free of tracers, transforms, dispatch modes and forward AD. Found once for each call.
  using Thread = std::optional<bool>;

  // For tensors of one class. `hooks` is its _producers.Torch.
  Torch(py::handle some_tensor, py::handle hooks);

  // Null before PyTorch 2.10.
  const DLPackExchangeAPI* table() const { return table_; }

  // Why a kernel may not be given this tensor. Empty if it may.
  std::string objection(PyObject* tensor, bool ignores_gradient) const;

  // The same, much sooner, and it fills `view` if there is no objection. It needs the table.
  std::string read(PyObject* tensor, bool ignores_gradient, Thread& thread, DLTensor& view) const;

  // Fills `view` if the tensor is plainly fine. It runs no Python.
  bool read_if_plain(PyObject* tensor, bool ignores_gradient, Thread& thread, DLTensor& view) const;

  // Whether the class is torch.Tensor or nn.Parameter, which add nothing to what an operator does.
  bool has_plain_class() const { return has_plain_class_ && direct_; }
  // Whether an operator's call must go through the dispatcher, for a profiler, autocast or a function mode to see it.
  // It needs a plain class.
  bool is_observed() const;

  // A tensor that has no Python object yet, or the bytes of scratch.
  using Fresh = std::unique_ptr<void, int32_t (*)(void*)>;

  // Whether `allocate` gives what this class's `new_empty` would.
  bool can_allocate(Thread& thread) const { return has_plain_class() && is_ordinary(thread); }
  // It needs no GIL. Null if the request is unusual or fails: asking through Python then gives the exception.
  Fresh allocate(const cw_allocation& request, void** data) const;
  py::object wrap(const Fresh& tensor) const;

  // Bumps the version counter.
  void mark_written(PyObject* tensor) const;

 private:
  bool is_ordinary(Thread& thread) const;
  bool has_plain_flags(PyObject* tensor, bool ignores_gradient) const;
  bool fits_storage(PyObject* tensor, const DLTensor& view) const;

  py::module_ torch_;
  const DLPackExchangeAPI* table_;
  py::object objection_;
  bool has_own_dispatch_;
  bool has_plain_class_;
  std::array<uint16_t, 2> autocast_keys_;
  std::array<uint16_t, 5> unusual_keys_;
  // Where forward-mode AD keeps its level: a dict, and a key of it.
  std::pair<py::dict, py::object> forward_level_;
  std::optional<LibTorch> direct_;
};

}  // namespace crosswarp::python
