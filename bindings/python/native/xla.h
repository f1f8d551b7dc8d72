// The handler through which XLA launches kernels, for crosswarp/jax.py. It runs on XLA's threads, without the GIL.
#pragma once

#include <pybind11/pybind11.h>

namespace crosswarp::python {

void bind_xla(pybind11::module_& module, pybind11::handle kernel_type);

}  // namespace crosswarp::python
