// crosswarp._native, whose types are in _native.pyi. It sees only the public C and C++ headers.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "bindings/python/native/anchors.h"
#include "bindings/python/native/capsule.h"
#include "bindings/python/native/checking.h"
#include "bindings/python/native/cupy.h"
#include "bindings/python/native/errors.h"
#include "bindings/python/native/gil.h"
#include "bindings/python/native/graph.h"
#include "bindings/python/native/inference.h"
#include "bindings/python/native/kernel.h"
#include "bindings/python/native/numpy.h"
#include "bindings/python/native/shortcut.h"
#include "bindings/python/native/tensor.h"
#include "bindings/python/native/xla.h"

using namespace crosswarp::python;

PYBIND11_MODULE(_native, module) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const cw::Error& error) {
      set_error(error);
    }
  });

  bind_tensors(module);
  bind_graphs(module);
  bind_anchors(module);
  bind_numpy(module);
  bind_cupy(module);
  bind_capsules(module);
  bind_checking(module);
  module.def("gpu_count", cw::gpu_count, py::call_guard<WithoutGil>(), "How many GPUs there are: 0 without a driver.");
  module.attr("VERSION") = cw_version();
  module.attr("Kernel") = make_kernel_type();
  const py::handle kernel_type = module.attr("Kernel");
  bind_inference(module, kernel_type);
  bind_shortcuts(module, kernel_type);
  bind_xla(module, kernel_type);
  module.def("preload", [kernel_type](py::handle kernel, std::pair<int, int> device) {
    if (!py::isinstance(kernel, kernel_type)) throw py::type_error("a crosswarp.Kernel is wanted");
    const cw::Kernel& handle = kernel_of(kernel.ptr()).handle;
    const WithoutGil unlocked;
    handle.preload({static_cast<DLDeviceType>(device.first), device.second});
  });

  py::class_<cw::Package>(module, "Package", py::module_local())
      .def_static(
          "open", [](const std::string& path) { return cw::Package::open(path); }, py::call_guard<WithoutGil>())
      .def_static(
          "open_memory", [](std::string_view bytes) { return cw::Package::open_memory(bytes.data(), bytes.size()); },
          py::call_guard<WithoutGil>())
      .def_static(
          "resolve",
          [](const std::string& reference, const std::optional<std::string>& lock_file) {
            return lock_file ? cw::Package::resolve(reference, *lock_file) : cw::Package::resolve(reference);
          },
          py::call_guard<WithoutGil>())
      .def("register", cw::register_package, py::call_guard<WithoutGil>())
      .def("digest", &cw::Package::digest, py::call_guard<WithoutGil>())
      .def_property_readonly("name", &cw::Package::name)
      .def_property_readonly("version", &cw::Package::version)
      .def_property_readonly("kernel_names", &cw::Package::kernel_names)
      .def("data", [](const cw::Package& package) { return py::bytes(package.data()); })
      .def("signature",
           [](const cw::Package& package, const std::string& name) { return decode(package[name].signature()); })
      .def("kernel", [kernel_type](const cw::Package& package, const std::string& name) {
        return wrap(kernel_type, Kernel(package, name));
      });
}
