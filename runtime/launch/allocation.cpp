#include "runtime/launch/allocation.h"

#include "abi/base/dtype.h"

namespace crosswarp {
namespace {

uint64_t ask(const cw_launch_options& options, const cw_allocation& request, const std::string& name) {
  const bool is_scratch = request.parameter == CW_SCRATCH;
  const std::string_view what = is_scratch ? "its scratch" : std::string_view(name);
  void* data = nullptr;
  if (options.allocate(options.allocate_context, &request, &data) != 0 ||
      (data == nullptr && request.bytes > 0 && !is_scratch)) {
    throw Error(Code::kMemory, formatted("the allocator failed to give {} its {} bytes", what, request.bytes), name);
  }
  const auto address = reinterpret_cast<uint64_t>(data);
  if (request.bytes > 0 && address % request.alignment != 0) {
    throw Error(Code::kMemory,
                formatted("the allocator put {} at address {:#x}, but it must be aligned to {} bytes", what, address,
                          request.alignment),
                name);
  }
  return address;
}

}  // namespace

void allocate_outputs(const Kernel& kernel, const Variant& variant, DLDevice device, const cw_launch_options& options,
                      Arguments& arguments, Owners& owners, size_t alignment) {
  for (size_t index = 0; index < arguments.count; ++index) {
    if (!arguments.is_omitted(index)) continue;
    const std::string& name = kernel.parameters[index].name;
    if (options.allocate == nullptr)
      throw Error(Code::kContract, name + " was left out, but the launch has no allocator", name);
    const Operand& tensor = arguments.operands[index];
    View& view = arguments.views[index];
    owners[index] = nullptr;
    const auto bytes = static_cast<size_t>(tensor.value * view.item_size);
    const size_t aligned = std::max(alignment, alignment_of(variant.arguments[index]));
    view.address = ask(
        options,
        {sizeof(cw_allocation), index, device, view.dtype, tensor.rank, tensor.shape, bytes, aligned, &owners[index]},
        name);
  }
}

uint64_t allocate_bytes(uint64_t bytes, DLDevice device, const cw_launch_options& options) {
  if (bytes == 0 || options.allocate == nullptr) return 0;
  const auto size = static_cast<int64_t>(bytes);
  const cw_tensor* unused = nullptr;
  return ask(
      options,
      {sizeof(cw_allocation), CW_SCRATCH, device, info(DType::U8).dlpack, 1, &size, bytes, kScratchAlignment, &unused},
      {});
}

void allocate_scratch(const Variant& variant, DLDevice device, const cw_launch_options& options, Setup& setup) {
  for (Region& scratch : std::span(setup.scratch).first(variant.scratch.size()))
    scratch.address = allocate_bytes(scratch.bytes, device, options);
}

}  // namespace crosswarp
