#include "bindings/python/native/inference.h"

#include <pybind11/stl.h>

#include <array>
#include <bit>
#include <deque>

#include "bindings/python/native/kernel.h"

namespace crosswarp::python {
namespace {

using DTypeFields = std::tuple<uint8_t, uint8_t, uint16_t>;

DTypeFields fields_of(DLDataType dtype) { return {dtype.code, dtype.bits, dtype.lanes}; }

py::list describe_parameters(const Kernel& kernel) {
  py::list parameters;
  for (const cw_parameter& parameter : kernel.parameters) {
    py::list variants;
    for (size_t variant = 0; variant < cw_kernel_variant_count(kernel.handle.get()); ++variant) {
      cw_wanted wanted{sizeof wanted};
      cw::throw_if_error(cw_kernel_wanted(kernel.handle.get(), variant, parameters.size(), &wanted));
      variants.append(py::make_tuple(fields_of(wanted.dtype), wanted.layout == CW_LAYOUT_CONTIGUOUS,
                                     (wanted.flags & CW_WANTED_INFERABLE) != 0));
    }
    parameters.append(py::make_tuple(parameter.name, parameter.mode, (parameter.flags & CW_PARAMETER_OPTIONAL) != 0,
                                     default_of(parameter.default_value), variants));
  }
  return parameters;
}

// One call of cw_infer, in which any Python object but an int is a symbol.
class Inferring {
 public:
  explicit Inferring(const py::sequence& answers) : answers_(answers) {}

  py::list run(const Kernel& kernel, const py::list& arguments, const std::vector<size_t>& results,
               std::pair<int32_t, int32_t> device, bool defers_checks) {
    std::vector<cw_arg> args;
    for (const py::handle argument : arguments) args.push_back(read(argument));
    for (const size_t result : results) args.at(result) = cw::allocated;
    const cw_infer_options options{.struct_size = sizeof options,
                                   .flags = defers_checks ? uint64_t{CW_INFER_DEFER_CHECKS} : 0,
                                   .device = std::bit_cast<DLDevice>(std::array{device.first, device.second}),
                                   .symbols = answer,
                                   .symbols_context = this};
    cw_inference* made = nullptr;
    if (cw_error* failure = cw_infer(kernel.handle.get(), args.data(), args.size(), &options, &made)) {
      const cw::Error error(failure);
      // A tracer knows what to do with its own exceptions.
      std::rethrow_exception(raised_ ? raised_ : std::make_exception_ptr(error));
    }
    const std::unique_ptr<cw_inference, void (*)(cw_inference*)> inference(made, cw_inference_release);
    py::list outputs;
    for (size_t i = 0; i < kernel.parameters.size(); ++i) {
      const cw_tensor_type* type = cw_inference_output(made, i);
      if (type == nullptr) continue;
      py::list shape;
      for (const cw_dim size : std::span(type->shape, type->ndim)) shape.append(object_of(size));
      outputs.append(py::make_tuple(fields_of(type->dtype), shape));
    }
    return outputs;
  }

 private:
  static py::object object_of(cw_dim dim) {
    if (dim.symbol == nullptr) return py::int_(dim.value);
    return py::reinterpret_borrow<py::object>(static_cast<PyObject*>(dim.symbol));
  }

  static int answer(void* context, uint32_t question, cw_dim a, cw_dim b, cw_dim* found) {
    Inferring& self = *static_cast<Inferring*>(context);
    try {
      *found = self.dim_of(self.answers_[question](object_of(a), object_of(b)));
      return 0;
    } catch (...) {
      self.raised_ = std::current_exception();
      return 1;
    }
  }

  cw_dim dim_of(py::handle size) {
    if (py::isinstance<py::int_>(size)) return {size.cast<int64_t>()};
    symbols_.append(size);
    return {0, size.ptr()};
  }

  const cw_dim* dims_of(const py::tuple& sizes) {
    std::vector<cw_dim>& dims = dims_.emplace_back();
    for (const py::handle size : sizes) dims.push_back(dim_of(size));
    return dims.data();
  }

  cw_arg read(py::handle argument) {
    if (argument.is(py::ellipsis())) return cw_arg_omitted();
    if (argument.is_none()) return cw_arg_none();
    if (py::isinstance<py::float_>(argument)) return cw_arg_float(argument.cast<double>());
    if (py::isinstance<py::bool_>(argument)) return cw_arg_bool(argument.cast<bool>());
    if (py::isinstance<py::int_>(argument) && argument > py::int_(INT64_MAX))
      return cw_arg_uint(argument.cast<uint64_t>());
    if (!py::isinstance<py::tuple>(argument)) {
      const cw_dim integer = dim_of(argument);
      return integer.symbol != nullptr ? cw_arg_symbol(integer.symbol) : cw_arg_int(integer.value);
    }
    const auto [dtype, shape, strides] = argument.cast<std::tuple<DTypeFields, py::tuple, py::tuple>>();
    return cw_arg_type(&types_.emplace_back(std::make_from_tuple<DLDataType>(dtype), static_cast<int32_t>(shape.size()),
                                            dims_of(shape), dims_of(strides)));
  }

  py::sequence answers_;  // A function for each CW_SYMBOL_ question.
  std::exception_ptr raised_;
  // What the arguments and the answers point to.
  py::list symbols_;
  std::deque<std::vector<cw_dim>> dims_;
  std::deque<cw_tensor_type> types_;
};

}  // namespace

void bind_inference(py::module_& module, py::handle kernel_type) {
  const auto unwrap = [kernel_type](py::handle kernel) -> const Kernel& {
    if (!py::isinstance(kernel, kernel_type)) throw py::type_error("a crosswarp.Kernel is wanted");
    return kernel_of(kernel.ptr());
  };
  module.def("outputs_may_vary",
             [=](py::handle kernel) { return cw_kernel_outputs_may_vary(unwrap(kernel).handle.get()) != 0; });
  module.def("backward", [=](py::handle kernel) { return unwrap(kernel).handle.backward(); });
  module.def("describe", [=](py::handle kernel) { return describe_parameters(unwrap(kernel)); });
  module.def("infer", [=](py::handle kernel, const py::list& arguments, const std::vector<size_t>& results,
                          std::pair<int32_t, int32_t> device, const py::sequence& answers, bool defers_checks) {
    return Inferring(answers).run(unwrap(kernel), arguments, results, device, defers_checks);
  });
}

}  // namespace crosswarp::python
