// What crosswarp.Tensor  stands on.
#pragma once

#include <pybind11/pybind11.h>

#include <crosswarp/crosswarp.hpp>

namespace crosswarp::python {

namespace py = pybind11;

void bind_tensors(py::module_& module);

const cw_tensor* owned_tensor(py::handle object);
bool is_owned_tensor(py::handle object);

}  // namespace crosswarp::python
