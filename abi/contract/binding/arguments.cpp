#include "abi/contract/binding/arguments.h"

#include <limits>

#include "abi/base/error.h"

namespace crosswarp {
namespace {

constexpr int64_t kMaxInt = std::numeric_limits<int64_t>::max();

// The message continues a sentence that begins with the parameter's name.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Parameter& parameter,
                                                   std::format_string<const Args&...> format,
                                                   const Args&... arguments) {
  throw Error(Code::kContract, parameter.name + " " + formatted(format, arguments...), parameter.name);
}

std::string_view describe_kind(uint32_t kind) {
  switch (kind) {
    case CW_ARG_NONE: return "None";
    case CW_ARG_BOOL: return "a bool";
    case CW_ARG_FLOAT: return "a float";
    case CW_ARG_VIEW: return "a tensor";
    default: return "an integer";
  }
}

Operand read_scalar(const Parameter& parameter, const cw_arg& value) {
  if (value.kind == CW_ARG_OMITTED) refuse(parameter, "was left out, but it has no default");
  if (value.kind == CW_ARG_NONE || value.kind == CW_ARG_VIEW) {
    refuse(parameter, "is {}, but must be a scalar", describe_kind(value.kind));
  }
  if (value.kind == CW_ARG_BOOL && value.value.u > 1)
    refuse(parameter, "is the bool {}, but must be 0 or 1", value.value.i);
  const bool too_large = value.kind == CW_ARG_UINT && value.value.i < 0;
  return {.value = value.value.i, .present = true, .fault = too_large ? Fault::kOverflow : Fault::kNone};
}

int64_t count_elements(const Parameter& parameter, const DLTensor& tensor) {
  if (tensor.ndim < 0 || std::cmp_greater(tensor.ndim, kMaxRank)) {
    refuse(parameter, "has rank {}, but 0 to {} are supported", tensor.ndim, kMaxRank);
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) refuse(parameter, "has rank {}, but its shape is null", tensor.ndim);
  // Zero axes are left out of the product, so that no part of the shape overflows either.
  int64_t product = 1;
  bool empty = false;
  for (const int64_t extent : std::span(tensor.shape, tensor.ndim)) {
    if (extent < 0 || (extent > 0 && __builtin_mul_overflow(product, extent, &product))) {
      refuse(parameter, "has shape {}, but sizes must be non-negative and their product fit 63 bits",
             describe_axes(tensor.shape, tensor.ndim));
    }
    empty |= extent == 0;
  }
  return empty ? 0 : product;
}

// Sets the view's offsets and contiguity. False if they overflow.
bool measure_strides(const DLTensor& tensor, View& view) {
  int64_t row_major = 1;
  view.high = 0;
  for (int32_t axis = tensor.ndim - 1; axis >= 0; --axis) {
    if (tensor.shape[axis] == 1) continue;
    const int64_t stride = tensor.strides[axis];
    view.contiguous &= stride == row_major;
    row_major *= tensor.shape[axis];
    int64_t reach = 0;
    int64_t& bound = stride < 0 ? view.low : view.high;
    if (__builtin_mul_overflow(stride, tensor.shape[axis] - 1, &reach) ||
        __builtin_add_overflow(bound, reach, &bound)) {
      return false;
    }
  }
  return true;
}

bool is_addressable(const View& view) {
  using Wide = __int128;
  return Wide{view.address} + (Wide{view.low} * view.item_size) > 0 &&
         Wide{view.address} + ((Wide{view.high} + 1) * view.item_size) <= kMaxInt;
}

View read_view(const Parameter& parameter, const DLTensor& tensor, int64_t size) {
  const int bits = tensor.dtype.bits * tensor.dtype.lanes;
  if (bits == 0 || bits % 8 != 0)
    refuse(parameter, "has dtype {}, which is no whole number of bytes", describe(tensor.dtype));
  View view{.low = 0, .high = size - 1, .item_size = bits / 8, .dtype = tensor.dtype, .contiguous = true};
  const bool wraps = __builtin_add_overflow(reinterpret_cast<uint64_t>(tensor.data), tensor.byte_offset, &view.address);
  if (size == 0) return view;
  if (tensor.data == nullptr) refuse(parameter, "has {} elements, but its data is null", size);
  if (wraps || (tensor.strides != nullptr && !measure_strides(tensor, view)) || !is_addressable(view)) {
    refuse(parameter, "reaches outside the address space: it has data {}, byte offset {}, shape {} and strides {}",
           static_cast<const void*>(tensor.data), tensor.byte_offset, describe_axes(tensor.shape, tensor.ndim),
           tensor.strides == nullptr ? "null" : describe_axes(tensor.strides, tensor.ndim));
  }
  return view;
}

// Pinned memory counts as the CPU's, and managed memory as its GPU's. Zero for any other kind.
DLDevice home_of(DLDevice device) {
  const auto type = std::bit_cast<int32_t>(device.device_type);
  if (type == kDLCPU || type == kDLCUDAHost) return {kDLCPU, 0};
  if ((type == kDLCUDA || type == kDLCUDAManaged) && device.device_id >= 0) return {kDLCUDA, device.device_id};
  return {};
}

class Reader {
 public:
  Reader(const Kernel& kernel, Arguments& arguments) : kernel_(kernel), arguments_(arguments) {}

  void read(size_t index) {
    const Parameter& parameter = kernel_.parameters[index];
    cw_arg& value = arguments_.values[index];
    if (value.kind == CW_ARG_TYPE || value.kind == CW_ARG_SYMBOL) {
      throw Error(Code::kUsage, parameter.name + " is a type or a symbol, which only cw_infer takes", parameter.name);
    }
    if (value.kind > CW_ARG_VIEW || (value.flags & ~uint32_t{CW_ARG_FLAG_READ_ONLY | CW_ARG_FLAG_ALLOCATE}) != 0) {
      throw Error(Code::kUsage,
                  formatted("{} has kind {} and flags {:#x}, which this library does not know", parameter.name,
                            value.kind, value.flags),
                  parameter.name);
    }
    const bool is_wanted = (value.flags & CW_ARG_FLAG_ALLOCATE) != 0;
    if (is_wanted && (value.kind != CW_ARG_OMITTED || parameter.mode != Mode::Out))
      refuse(parameter, "is to be allocated, but only an `out` tensor that is left out can be");
    if (value.kind == CW_ARG_OMITTED && !is_wanted) value = default_of(parameter);
    if (!is_tensor(parameter)) {
      arguments_.operands[index] = read_scalar(parameter, value);
    } else if (value.kind == CW_ARG_VIEW) {
      read_tensor(parameter, index);
    } else if (value.kind == CW_ARG_NONE && parameter.optional) {
      arguments_.operands[index] = {};
      arguments_.views[index] = {};
    } else if (value.kind != CW_ARG_OMITTED) {
      refuse(parameter, "is {}, but must be a tensor", describe_kind(value.kind));
    } else if (parameter.mode == Mode::Out) {
      arguments_.omitted |= uint64_t{1} << index;
    } else {
      refuse(parameter, "was left out, but it has no default");
    }
  }

 private:
  void read_tensor(const Parameter& parameter, size_t index) {
    const cw_arg& value = arguments_.values[index];
    if (value.value.view == nullptr) refuse(parameter, "is a null view, but must be a tensor");
    const DLTensor& tensor = *value.value.view;
    const int64_t size = count_elements(parameter, tensor);
    arguments_.operands[index] = {size, tensor.shape, tensor.strides, tensor.ndim, true, Fault::kNone};
    arguments_.views[index] = read_view(parameter, tensor, size);
    check_device(parameter, tensor.device);
    if (is_written(parameter.mode) && value.flags != 0) refuse(parameter, "is read-only, but the kernel writes it");
    if (size == 0) return;
    if (is_written(parameter.mode) && !arguments_.views[index].contiguous) check_self_overlap(parameter, index);
    for (uint64_t rest = occupied_; rest != 0; rest &= rest - 1) check_overlap(std::countr_zero(rest), index);
    occupied_ |= uint64_t{1} << index;
  }

  void check_device(const Parameter& parameter, DLDevice found) {
    const DLDevice home = home_of(found);
    if (!is_set(home)) refuse(parameter, "is on {}, but must be on the CPU or a CUDA device", describe(found));
    if (!is_set(arguments_.device)) {
      arguments_.device = home;
      device_from_ = parameter.name;
    } else if (std::bit_cast<uint64_t>(home) != std::bit_cast<uint64_t>(arguments_.device)) {
      refuse(parameter, "is on {}, but {} is on {}", describe(home), device_from_, describe(arguments_.device));
    }
  }

  void check_self_overlap(const Parameter& parameter, size_t index) const {
    const Overlap found = self_overlap(arguments_.footprint(index));
    if (found == Overlap::kNo) return;
    const Operand& tensor = arguments_.operands[index];
    refuse(parameter, "{} itself, with shape {} and strides {}, but the kernel writes it",
           found == Overlap::kYes ? "overlaps" : "cannot be proved not to overlap",
           describe_axes(tensor.shape, tensor.rank), describe_axes(tensor.strides, tensor.rank));
  }

  void check_overlap(size_t earlier, size_t index) {
    const Parameter& first = kernel_.parameters[earlier];
    const Parameter& second = kernel_.parameters[index];
    if (!conflict(first.mode, second.mode)) return;
    if (are_apart(arguments_.views[earlier], arguments_.views[index])) return;
    const Footprint a = arguments_.footprint(earlier);
    const Footprint b = arguments_.footprint(index);
    if (is_identical(a, b)) {
      arguments_.has_identical_views = true;
    } else if (const Overlap found = overlap(a, b); found == Overlap::kYes) {
      throw Error(Code::kContract, describe_overlap(first, second), second.name);
    } else if (found == Overlap::kUnknown) {
      refuse(second, "is interleaved with {} in a way that cannot be proved free of overlap; pass a copy of one",
             first.name);
    }
  }

  const Kernel& kernel_;
  Arguments& arguments_;
  std::string_view device_from_ = "the launch";
  uint64_t occupied_ = 0;  // The tensors read so far that have elements.
};

}  // namespace

[[gnu::hot]] Arguments::Arguments(const Kernel& kernel, std::span<const cw_arg> given, DLDevice chosen)
    : count(kernel.parameters.size()), device(home_of(chosen)) {
  if (given.size() > count) fail(Code::kContract, "{} arguments were given, but it takes {}", given.size(), count);
  if (is_set(chosen) && !is_set(device)) {
    fail(Code::kUsage, "the launch is on {}, but must be on the CPU or a CUDA device", describe(chosen));
  }
  Reader reader(kernel, *this);
  for (size_t index = 0; index < count; ++index) {
    values[index] = index < given.size() ? given[index] : cw_arg_omitted();
    reader.read(index);
  }
}

Footprint Arguments::footprint(size_t index) const {
  const Operand& tensor = operands[index];
  return {views[index].address, views[index].item_size, std::span(tensor.shape, tensor.rank), tensor.strides};
}

cw_arg default_of(const Parameter& parameter) {
  switch (parameter.default_kind) {
    case Default::None: return cw_arg_none();
    case Default::Bool: return cw_arg_bool(parameter.default_int != 0);
    case Default::Int: return cw_arg_int(parameter.default_int);
    case Default::Float: return cw_arg_float(parameter.default_float);
    case Default::Missing: break;
  }
  return cw_arg_omitted();
}

std::string describe_axes(const int64_t* values, int32_t rank) { return "[" + joined(std::span(values, rank)) + "]"; }

std::string describe(DLDevice device) {
  const auto type = std::bit_cast<int32_t>(device.device_type);
  if (type == kDLCPU) return "cpu";
  if (type == kDLCUDA) return formatted("cuda:{}", device.device_id);
  return formatted("device {} of DLPack type {}", device.device_id, type);
}

std::string describe_overlap(const Parameter& first, const Parameter& second) {
  return formatted("{} overlaps {}, but the kernel writes {}, which must have its memory to itself", second.name,
                   first.name, is_written(second.mode) ? second.name : first.name);
}

}  // namespace crosswarp
