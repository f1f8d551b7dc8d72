// The native half of crosswarp.Tensor.
// It wraps a cw_tensor, and makes and consumes DLPack capsules of both versions.
#pragma once

#include <pybind11/pybind11.h>

#include <crosswarp/crosswarp.hpp>

#include "bindings/python/native/anchors.h"

namespace crosswarp::python {

namespace py = pybind11;

// It takes `managed`.
pybind11::object capsule_of(DLManagedTensorVersioned* managed);

void bind_tensors(py::module_& module);

const cw_tensor* owned_tensor(py::handle object);

// The array whose memory an owned tensor shares, if its library can still take that memory away; else null.
const Anchors* lender_of(py::handle tensor);

}  // namespace crosswarp::python
