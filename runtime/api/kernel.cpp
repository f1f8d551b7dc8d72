// The C functions that open a kernel and describe it.
#include "abi/contract/binding/arguments.h"
#include "abi/contract/binding/inference.h"
#include "abi/contract/rival_outputs.h"
#include "runtime/api/boundary.h"

using namespace crosswarp;

static_assert(static_cast<int>(Mode::Scalar) == CW_MODE_SCALAR && static_cast<int>(Mode::In) == CW_MODE_IN &&
              static_cast<int>(Mode::Out) == CW_MODE_OUT && static_cast<int>(Mode::InOut) == CW_MODE_INOUT &&
              static_cast<int>(Mode::Atomic) == CW_MODE_ATOMIC);
static_assert(static_cast<int>(Layout::Contiguous) == CW_LAYOUT_CONTIGUOUS &&
              static_cast<int>(Layout::Rows) == CW_LAYOUT_ROWS &&
              static_cast<int>(Layout::Strided) == CW_LAYOUT_STRIDED);

namespace {

template <class Item>
const Item& item_of(const Kernel& kernel, const std::vector<Item>& items, std::string_view what, size_t index) {
  if (index >= items.size())
    fail(Code::kUsage, "{} {} was asked for, but {} has {}", what, index, kernel.name, items.size());
  return items[index];
}

}  // namespace

cw_error* cw_package_kernel(const cw_package* package, const char* name, cw_kernel** kernel) {
  return guarded([&] {
    cw_kernel*& found = result(kernel);
    found = new cw_kernel{std::make_shared<Launcher>(required(package, "package").package, &required(name, "name"))};
  });
}

cw_error* cw_kernel_partitioned(const cw_kernel* kernel, const int64_t* tile, size_t ndim, cw_kernel** partitioned) {
  return guarded([&] {
    cw_kernel*& made = result(partitioned);
    made = new cw_kernel{required(kernel, "kernel").launcher->partitioned(checked(tile, ndim, "tile"))};
  });
}

void cw_kernel_release(cw_kernel* kernel) { delete kernel; }

const char* cw_kernel_name(const cw_kernel* kernel) {
  return kernel != nullptr ? kernel->launcher->kernel().name.c_str() : "";
}

const char* cw_kernel_signature(const cw_kernel* kernel) {
  return kernel != nullptr ? kernel->launcher->signature().c_str() : "";
}

const char* cw_kernel_backward(const cw_kernel* kernel) {
  return kernel != nullptr ? kernel->launcher->kernel().backward.c_str() : "";
}

cw_error* cw_kernel_preload(const cw_kernel* kernel, DLDevice device) {
  return guarded([&] {
    const Launcher& launcher = *required(kernel, "kernel").launcher;
    const auto type = std::bit_cast<int32_t>(device.device_type);
    if (is_set(device) && type != kDLCPU && (type != kDLCUDA || device.device_id < 0))
      fail(Code::kUsage, "kernels cannot be loaded on {}; it must be the CPU or a CUDA device", describe(device));
    launcher.preload(find_device(device));
  });
}

size_t cw_kernel_parameter_count(const cw_kernel* kernel) {
  return kernel != nullptr ? kernel->launcher->kernel().parameters.size() : 0;
}

cw_error* cw_kernel_parameter(const cw_kernel* kernel, size_t index, cw_parameter* parameter) {
  return guarded([&] {
    const Kernel& model = required(kernel, "kernel").launcher->kernel();
    check_struct_size(required(parameter, "parameter"), "cw_parameter");
    const Parameter& found = item_of(model, model.parameters, "parameter", index);
    parameter->name = found.name.c_str();
    parameter->mode = static_cast<uint32_t>(found.mode);
    parameter->flags = found.optional ? CW_PARAMETER_OPTIONAL : 0;
    parameter->default_value = default_of(found);
  });
}

size_t cw_kernel_variant_count(const cw_kernel* kernel) {
  return kernel != nullptr ? kernel->launcher->kernel().variants.size() : 0;
}

int cw_kernel_outputs_may_vary(const cw_kernel* kernel) try {
  if (kernel == nullptr) return 0;
  std::vector<const Variant*> variants;
  for (const Variant& variant : kernel->launcher->kernel().variants) variants.push_back(&variant);
  return with_rival_outputs(kernel->launcher->kernel(), variants).empty() ? 0 : 1;
} catch (const std::bad_alloc&) {
  return 1;
}

cw_error* cw_kernel_wanted(const cw_kernel* kernel, size_t variant, size_t parameter, cw_wanted* wanted) {
  return guarded([&] {
    const Kernel& model = required(kernel, "kernel").launcher->kernel();
    check_struct_size(required(wanted, "wanted"), "cw_wanted");
    const Variant& chosen = item_of(model, model.variants, "variant", variant);
    const Argument& found = item_of(model, chosen.arguments, "parameter", parameter);
    wanted->dtype = info(found.dtype).dlpack;
    wanted->ndim = static_cast<int32_t>(found.dims.size());
    wanted->layout = static_cast<uint32_t>(found.layout);
    wanted->flags = (found.batch ? CW_WANTED_BATCH : 0) | (found.zeroed ? CW_WANTED_ZEROED : 0) |
                    (is_inferable(model, promise_of(chosen), parameter) ? CW_WANTED_INFERABLE : 0);
    wanted->alignment = alignment_of(found);
    wanted->inplace = 0;
    for (const Pair& pair : chosen.inplace) {
      if (pair.first() == parameter) wanted->inplace |= uint64_t{1} << pair.second();
      if (pair.second() == parameter) wanted->inplace |= uint64_t{1} << pair.first();
    }
  });
}
