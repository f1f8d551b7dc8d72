// PyTorch's DLPack exchange table, and what that leaves out: autograd, and views that are not what their memory says.
#pragma once

#include <dlpack/dlpack.h>
#include <pybind11/pybind11.h>

namespace crosswarp::python {

namespace py = pybind11;

class Torch {
 public:
  explicit Torch(py::handle some_tensor);

  // Null before PyTorch 2.10.
  const DLPackExchangeAPI* table() const { return table_; }

  // Why a kernel may not be given this tensor, or null.
  const char* objection(PyObject* tensor, bool complex) const;

  // Of the same dtype, on the same device.
  py::object new_empty(PyObject* like, PyObject* shape) const;

  // Bumps the version counter.
  void mark_written(PyObject* tensor) const;

 private:
  // Asked through Python, these cost a fifth of a launch. So they are called in libtorch itself, wherever it
  // exports them and a tensor object is seen to begin with its at::Tensor, which is one TensorImpl pointer.
  struct Direct {
    bool (*requires_grad)(const void* impl);
    bool (*is_neg)(const void* tensor);
    bool (*is_inference)(const void* tensor);
    void (*bump_version)(const void* tensor);
  };

  py::module_ torch_;
  py::object new_empty_;
  const DLPackExchangeAPI* table_;
  Direct direct_{};
  bool is_direct_ = false;
};

}  // namespace crosswarp::python
