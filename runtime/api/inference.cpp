// The C functions that find a call's outputs without launching it.
#include "abi/contract/binding/inference.h"

#include "runtime/api/boundary.h"

using namespace crosswarp;

struct cw_inference {
  Inference inference;
  std::vector<cw_tensor_type> types;  // For each parameter. They point into `inference`.
};

cw_error* cw_infer(const cw_kernel* kernel, const cw_arg* args, size_t count, const cw_infer_options* options,
                   cw_inference** inference) {
  return guarded([&] {
    cw_inference*& made = result(inference);
    const Launcher& launcher = *required(kernel, "kernel").launcher;
    if (options != nullptr) check_struct_size(*options, "cw_infer_options");
    const cw_infer_options chosen = options != nullptr ? *options : cw_infer_options{};
    if ((chosen.flags & ~uint64_t{CW_INFER_DEFER_CHECKS}) != 0) {
      fail(Code::kUsage, "cw_infer_options.flags is {:#x}, which this library does not know", chosen.flags);
    }
    std::vector<cw_arg> views;
    for (const cw_arg& arg : checked(args, count, "args")) {
      views.push_back(arg.kind == CW_ARG_TENSOR ? cw_arg_view(cw_tensor_view(arg.value.tensor)) : arg);
    }
    const Symbols symbols(chosen, [&] {
      const auto type = std::bit_cast<int32_t>(chosen.device.device_type);
      if (type != kDLCPU && (type != kDLCUDA || chosen.device.device_id < 0)) {
        fail(Code::kContract, "it depends on a property of the device, but no device is given to infer it for");
      }
      return find_device(chosen.device).limits_on(chosen.stream).surroundings();
    });
    auto found = std::make_unique<cw_inference>(
        launcher.with_context([&] { return infer(launcher.kernel(), views, symbols, chosen.flags != 0); }));
    for (const std::optional<InferredOutput>& output : found->inference.outputs) {
      cw_tensor_type& type = found->types.emplace_back();
      if (output) type = {info(output->dtype).dlpack, static_cast<int32_t>(output->shape.size()), output->shape.data()};
    }
    made = found.release();
  });
}

const cw_tensor_type* cw_inference_output(const cw_inference* inference, size_t parameter) {
  if (inference == nullptr || parameter >= inference->types.size()) return nullptr;
  return inference->inference.outputs[parameter] ? &inference->types[parameter] : nullptr;
}

int cw_inference_is_final(const cw_inference* inference) {
  return inference != nullptr && inference->inference.is_final ? 1 : 0;
}

void cw_inference_release(cw_inference* inference) { delete inference; }
