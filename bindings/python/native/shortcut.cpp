#include "bindings/python/native/shortcut.h"

#include <pybind11/stl.h>

#include <algorithm>
#include <array>

#include "bindings/python/native/call.h"
#include "bindings/python/native/errors.h"

namespace crosswarp::python {
namespace {

// One argument of the operator's schema.
struct SchemaArgument {
  size_t parameter;
  py::object name;  // Interned.
  bool is_required;
  // The classes of what reaches the kernel as PyTorch would pass it. Anything that is none of these is a tensor's.
  bool takes_tensor;
  bool takes_none;
  bool takes_bool;
  bool takes_int;
  bool takes_float;

  bool takes(PyObject* value) const {
    if (value == nullptr) return !is_required;
    if (value == Py_None) return takes_none;
    if (PyBool_Check(value)) return takes_bool;
    if (PyFloat_CheckExact(value)) return takes_float;
    if (!PyLong_CheckExact(value)) return takes_tensor;
    int overflow = 0;
    PyLong_AsLongLongAndOverflow(value, &overflow);
    return takes_int && overflow == 0;
  }
};

struct Shortcut {
  py::object kernel;
  std::vector<SchemaArgument> schema;
  std::vector<size_t> results;
  bool outputs_may_vary;
  uint64_t contiguous;
  std::vector<std::vector<DLDataType>> dtypes;
  bool is_dispatched;
  size_t skipped;  // Leading arguments that are the dispatcher's own.
  py::object fallback;
  std::string name;
  PyMethodDef definition;

  // Null if the call is not plain, or is refused.
  py::object try_call(std::span<PyObject* const> given, PyObject* keywords) const {
    const Kernel& callee = kernel_of(kernel.ptr());
    std::array<PyObject*, kMaxParameters> arguments;
    std::fill_n(arguments.begin(), callee.parameters.size(), nullptr);
    if (given.size() < skipped || given.size() - skipped > schema.size()) return {};
    for (size_t i = skipped; i < given.size(); ++i) arguments[schema[i - skipped].parameter] = given[i];
    for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
      const auto named =
          std::ranges::find(schema, PyTuple_GET_ITEM(keywords, i), [](const auto& it) { return it.name.ptr(); });
      if (named == schema.end() || arguments[named->parameter] != nullptr) return {};
      arguments[named->parameter] = given.data()[given.size() + i];
    }
    if (!std::ranges::all_of(schema, [&](const SchemaArgument& it) { return it.takes(arguments[it.parameter]); }))
      return {};
    try {
      return call_if_plain(callee, {std::span(arguments).first(callee.parameters.size()), results, is_dispatched,
                                    outputs_may_vary, contiguous, dtypes});
    } catch (const py::error_already_set& error) {
      // The fallback can make a tensor fit.
      if (!error.matches(py::module_::import("crosswarp").attr("ContractError"))) throw;
      return {};
    }
  }
};

PyObject* call_shortcut(PyObject* capsule, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  const auto& shortcut = *static_cast<const Shortcut*>(PyCapsule_GetPointer(capsule, nullptr));
  return in_slot([&] {
    if (py::object results = shortcut.try_call({args, static_cast<size_t>(count)}, keywords)) return results;
    return py::reinterpret_steal<py::object>(PyObject_Vectorcall(shortcut.fallback.ptr(), args, count, keywords));
  });
}

using Described = std::tuple<size_t, std::string, std::string, bool>;

SchemaArgument read_argument(const Described& described) {
  const auto& [parameter, name, type, is_required] = described;
  const bool is_any = type == "Scalar";
  return {.parameter = parameter,
          .name = take_result(PyUnicode_InternFromString(name.c_str())),
          .is_required = is_required,
          .takes_tensor = type.starts_with("Tensor"),
          .takes_none = type.ends_with('?'),
          .takes_bool = is_any || type == "bool",
          .takes_int = is_any || type == "SymInt" || type == "float",
          .takes_float = is_any || type == "float"};
}

}  // namespace

void bind_shortcuts(py::module_& module, py::handle kernel_type) {
  module.def("shortcut", [kernel_type](const py::object& kernel, const std::vector<Described>& schema,
                                       const std::vector<size_t>& results, bool outputs_may_vary, uint64_t contiguous,
                                       const std::vector<std::vector<std::tuple<uint8_t, uint8_t, uint16_t>>>& dtypes,
                                       bool is_dispatched, size_t skipped, const py::object& fallback) {
    if (!py::isinstance(kernel, kernel_type)) throw py::type_error("a crosswarp.Kernel is wanted");
    // Never freed, as an operator lasts as long as the process.
    auto& made = *new Shortcut{kernel,        {},
                               results,       outputs_may_vary,
                               contiguous,    {},
                               is_dispatched, skipped,
                               fallback,      kernel_of(kernel.ptr()).handle.name()};
    std::ranges::transform(schema, std::back_inserter(made.schema), read_argument);
    for (const auto& row : dtypes) {
      std::vector<DLDataType>& made_row = made.dtypes.emplace_back();
      for (const auto& [code, bits, lanes] : row) made_row.push_back({code, bits, lanes});
    }
    // A built-in function, as PyTorch's own is. CPython tells its signature from the flags.
    made.definition = {made.name.c_str(), reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_shortcut)),
                       METH_FASTCALL | METH_KEYWORDS};
    return take_result(PyCFunction_New(&made.definition, py::capsule(&made).ptr()));
  });
}

}  // namespace crosswarp::python
