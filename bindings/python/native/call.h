// A call of a kernel from Python: matches its arguments, reads its arrays, finds its stream and allocates its outputs.
// It needs the GIL, and releases it while the library runs.
#pragma once

#include <span>

#include "bindings/python/native/kernel.h"

namespace crosswarp::python {

inline constexpr size_t kMaxParameters = 64;

// One call from Python, in vectorcall form: the values of `keywords` follow `positional` in memory.
// Returns the `out` tensors.
py::object call(const Kernel& kernel, std::span<PyObject* const> positional, PyObject* keywords);

// A call of a kernel as a PyTorch operator.
struct OperatorCall {
  std::span<PyObject* const> arguments;  // By parameter. Null where one is left out.
  std::span<const size_t> results;       // The outputs that the operator returns.
  bool is_dispatched;                    // The dispatcher has had the call already.
  bool outputs_may_vary;
  uint64_t contiguous;  // Bit i says that parameter i must be.
  // Unless it is empty, the tensors must have the dtypes of one row, which has one for each parameter.
  std::span<const std::vector<DLDataType>> dtypes;
};

// Launches it if the dispatcher would do nothing else: no gradient, tracer, transform, mode, subclass or observer is
// involved, and no tensor is seen to need a copy or a cast. Otherwise it does nothing, and gives null.
py::object call_if_plain(const Kernel& kernel, const OperatorCall& call);

}  // namespace crosswarp::python
