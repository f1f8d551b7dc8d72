// Makes a DLPack capsule of any array whose layout Python can tell: for libraries whose own capsules have no flags, and
// for those that have only an array interface.
#pragma once

#include <pybind11/pybind11.h>

namespace crosswarp::python {

void bind_capsules(pybind11::module_& module);

}  // namespace crosswarp::python
