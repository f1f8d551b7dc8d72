#include "abi/contract/binding/binding.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "abi/contract/binding/explain.h"

namespace crosswarp {
namespace {

std::string describe_dims(const Argument& wanted) {
  const std::string dims = joined(wanted.dims, ", ", [](const Expr& dim) { return dim.text; });
  if (!wanted.batch) return "[" + dims + "]";
  return dims.empty() ? "[...]" : "[..., " + dims + "]";
}

double as_double(const cw_arg& value) {
  if (value.kind == CW_ARG_FLOAT) return value.value.f;
  return value.kind == CW_ARG_UINT ? static_cast<double>(value.value.u) : static_cast<double>(value.value.i);
}

// The tensor that a condition such as `x.stride[1] == 1` is about, or nothing.
std::string_view subject_of(const Kernel& kernel, const Expr& condition) {
  const std::string_view name = std::string_view(condition.text).substr(0, condition.text.find('.'));
  return name != condition.text && std::ranges::count(kernel.parameters, name, &Parameter::name) > 0 ? name : "";
}

template <class Check>
bool each_index(uint64_t mask, Check check) {
  for (; mask != 0; mask &= mask - 1) {
    if (!check(static_cast<size_t>(std::countr_zero(mask)))) return false;
  }
  return true;
}

}  // namespace

bool Binding::check_types(const Promise& promise, Verdict verdict) {
  promise_ = promise;
  verdict_ = verdict;
  given_ = 0;
  for (size_t index = 0; index < arguments_.count; ++index) {
    if (!is_tensor(kernel_.parameters[index])) {
      if (!check_scalar(index)) return false;
    } else if (arguments_.is_omitted(index)) {
      arguments_.operands[index] = {.present = true, .fault = Fault::kOmitted};
    } else if (arguments_.operands[index].present) {
      if (!check_type(index)) return false;
      given_ |= uint64_t{1} << index;
    }
  }
  return true;
}

[[gnu::hot, gnu::flatten]] bool Binding::bind(const Promise& promise, Verdict verdict) {
  has_clashing_sizes_ = false;
  has_outcomes_ = check_types(promise, verdict);
  if (!has_outcomes_) return false;
  inputs_ = inputs_of<int64_t>(promise.arguments, std::span(arguments_.operands).first(arguments_.count));
  run_program();
  const auto shape = [&](size_t index) {
    if (!shape_output(index)) return false;
    // The program may read this output's shape, and so give another's.
    const auto reads_it = [&](const Node& node) { return node.a() == index && reads_parameter(node.op()); };
    if (std::ranges::any_of(promise.program, reads_it)) run_program();
    return true;
  };
  return each_index(arguments_.omitted, shape) && each_index(given_, [&](size_t index) { return check_dims(index); }) &&
         each_index(given_ | arguments_.omitted, [&](size_t index) { return check_layout(index); }) &&
         (!arguments_.has_identical_views || check_identical_views()) && check_conditions();
}

std::string Binding::explain(NodeId node, std::string_view text) const {
  return explain_value(promise_, outcomes_.data(), node, text);
}

bool Binding::check_scalar(size_t index) {
  const cw_arg& value = arguments_.values[index];
  const DType dtype = promise_.arguments[index].dtype;
  if (is_float(dtype)) {
    const std::optional<uint64_t> bits = encode_float(as_double(value), dtype);
    scalar_bits_[index] = bits.value_or(0);
    arguments_.operands[index].value = to_bits(round_float(as_double(value), dtype));
    return bits || refuse(index, [&] {
             return formatted("is {}, but must fit {}, where it would be infinite", as_double(value), name_of(dtype));
           });
  }
  if (value.kind == CW_ARG_FLOAT) {
    return refuse(index, [&] {
      return formatted("is the float {}, but must be an integer ({})", value.value.f, name_of(dtype));
    });
  }
  scalar_bits_[index] = value.value.u;
  arguments_.operands[index].value = value.value.i;  // An earlier variant may have taken it as a float.
  return fits_integer(value, dtype) || refuse(index, [&] {
           return formatted("is {}, but must fit {}", describe_scalar(value), describe_range(dtype));
         });
}

bool Binding::check_type(size_t index) {
  const Argument& wanted = promise_.arguments[index];
  const Operand& tensor = arguments_.operands[index];
  const DLDataType dtype = arguments_.views[index].dtype;
  if (dtype != info(wanted.dtype).dlpack) {
    return refuse(index,
                  [&] { return formatted("has dtype {}, but must be {}", describe(dtype), name_of(wanted.dtype)); });
  }
  const auto rank = static_cast<size_t>(tensor.rank);
  if (wanted.batch ? rank < wanted.dims.size() : rank != wanted.dims.size()) {
    return refuse(index, [&] {
      return formatted("has shape {}, of rank {}, but must have rank {}{}: {}", describe_shape(tensor), rank,
                       wanted.dims.size(), wanted.batch ? " or more" : "", describe_dims(wanted));
    });
  }
  return true;
}

bool Binding::shape_output(size_t index) {
  const Argument& wanted = promise_.arguments[index];
  const auto cannot = [&](auto why) {
    return refuse(index, [&] { return "was left out, but cannot be allocated: " + why(); });
  };
  if (wanted.batch && !inputs_.batch) return cannot([] { return std::string("no other tensor gives its `...`"); });
  const std::span<const int64_t> batch = wanted.batch ? *inputs_.batch : std::span<const int64_t>();
  const size_t rank = batch.size() + wanted.dims.size();
  if (rank > kMaxRank)
    return cannot([&] { return formatted("it would have rank {}, and the limit is {}", rank, kMaxRank); });

  int64_t* shape = output_shapes_[index].data();
  int64_t* next = std::ranges::copy(batch, shape).out;
  for (const Expr& dim : wanted.dims) {
    const Outcome extent = outcomes_[dim.node];
    if (!extent.ok() || extent.value < 0) return cannot([&] { return explain(dim.node, dim.text); });
    *next++ = extent.value;
  }
  const auto item_size = static_cast<int64_t>(size_of(wanted.dtype));
  int64_t bytes = item_size;
  int64_t size = 1;
  for (const int64_t extent : std::span(shape, rank)) {
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes)) {
      return cannot([&] { return formatted("its shape [{}] overflows 64 bits", joined(std::span(shape, rank))); });
    }
    size *= extent;
  }
  arguments_.operands[index] = {size, shape, nullptr, static_cast<int32_t>(rank), true, Fault::kNone};
  arguments_.views[index] = {0, 0, size - 1, item_size, info(wanted.dtype).dlpack, true};
  return true;
}

bool Binding::check_dims(size_t index) {
  const Argument& wanted = promise_.arguments[index];
  const Operand& tensor = arguments_.operands[index];
  Integers domain;
  const auto wrong = find_wrong_dim(domain, inputs_, wanted, tensor, [&](NodeId node) { return outcomes_[node]; });
  if (!wrong) return true;
  has_clashing_sizes_ = wrong == kBatchDim || promise_.program[wanted.dims[*wrong].node].op() != Op::Constant;
  return refuse(index, [&] {
    if (wrong == kBatchDim) {
      return formatted("has shape {}, but ... = [{}] (from {})", describe_shape(tensor), joined(*inputs_.batch),
                       kernel_.parameters[inputs_.batch_source].name);
    }
    const Expr& dim = wanted.dims[*wrong];
    const std::string value = explain(dim.node, dim.text);
    return formatted("has shape {}, but {}", describe_shape(tensor),
                     value == dim.text ? "must be " + describe_dims(wanted) : value);
  });
}

bool Binding::check_identical_views() {
  const auto has_elements = [&](size_t index) {
    return arguments_.values[index].kind == CW_ARG_VIEW && arguments_.operands[index].value > 0;
  };
  const auto count = static_cast<uint16_t>(arguments_.count);
  for (uint16_t second = 0; second < count; ++second) {
    for (uint16_t first = 0; first < second; ++first) {
      const Parameter& a = kernel_.parameters[first];
      const Parameter& b = kernel_.parameters[second];
      if (!has_elements(first) || !has_elements(second) || !conflict(a.mode, b.mode) ||
          !is_identical(arguments_.footprint(first), arguments_.footprint(second))) {
        continue;
      }
      const auto names_them = [&](const Pair& pair) {
        return pair == Pair(first, second) || pair == Pair(second, first);
      };
      if (std::ranges::none_of(promise_.inplace, names_them)) {
        return verdict_.refuse(Code::kContract, b.name, [&] { return describe_overlap(a, b); });
      }
    }
  }
  return true;
}

bool Binding::check_conditions() {
  for (const Expr& condition : promise_.conditions) {
    const Outcome outcome = outcomes_[condition.node];
    if (Integers::holds(outcome)) continue;
    return verdict_.refuse(Code::kContract, subject_of(kernel_, condition), [&] {
      const std::string names = explain_names(promise_, outcomes_.data(), condition.text);
      if (!outcome.ok()) return "requires " + condition.text + ", but " + explain(condition.node, condition.text);
      return formatted("requires {}, but {}", condition.text, names.empty() ? "that does not hold" : names);
    });
  }
  return true;
}

}  // namespace crosswarp
