// The native function behind a registered PyTorch operator. It launches a plain call at once, with no Python frame, and
// hands any other to a fallback. It needs the GIL.
#pragma once

#include <pybind11/pybind11.h>

namespace crosswarp::python {

// Adds `shortcut`, which _native.pyi describes.
void bind_shortcuts(pybind11::module_& module, pybind11::handle kernel_type);

}  // namespace crosswarp::python
