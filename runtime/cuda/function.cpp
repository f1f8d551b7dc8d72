#include "runtime/cuda/function.h"

#include <array>

#include "abi/limits.h"

namespace crosswarp::cuda {
namespace {

// PTX has been checked already. For a cubin only the driver can tell, from CUDA 12.4.
void check_parameters(const Driver& cu, CUfunction function, const Variant& variant) {
  const std::vector<Span>& wanted = variant.entry_parameters;
  for (size_t i = 0; cu.FuncGetParamInfo != nullptr && i <= wanted.size(); ++i) {
    size_t offset = 0;
    size_t size = 0;
    const CUresult result = cu.FuncGetParamInfo(function, i, &offset, &size);
    if (result != CUDA_ERROR_INVALID_VALUE) cu.check(result, "describe the entry's parameters");
    const size_t found = result == CUDA_SUCCESS ? size : 0;
    const size_t passed = i < wanted.size() ? wanted[i].size() : 0;
    if (found != passed) {
      fail(Code::kPackage, "parameter {} of {} is {} bytes, but the manifest passes {}", i, variant.entry, found,
           passed);
    }
  }
}

// `waiter` goes no further until what `source` holds now is done.
void order(const Driver& cu, void* source, void* waiter) {
  if (source == waiter) return;
  CUevent event = nullptr;
  cu.check(cu.EventCreate(&event, CU_EVENT_DISABLE_TIMING), "make an event");
  CUresult result = cu.EventRecord(event, static_cast<CUstream>(source));
  if (result == CUDA_SUCCESS) result = cu.StreamWaitEvent(static_cast<CUstream>(waiter), event, 0);
  cu.EventDestroy(event);
  cu.check(result, "join two streams");
}

void refuse_under_capture(const Driver& cu, CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cu.check(cu.StreamIsCapturing(stream, &status), "look at the stream");
  if (status != CU_STREAM_CAPTURE_STATUS_NONE) {
    fail(Code::kUsage, "the call would block, but its stream is being captured into a graph");
  }
}

class GpuFunction final : public Function {
 public:
  GpuFunction(const Context& context, CUfunction handle, FunctionLimits limits, const Variant& variant)
      : context_(context), handle_(handle), limits_(limits), spans_(variant.entry_parameters) {}

  const FunctionLimits& limits() const override { return limits_; }

  void launch(const Geometry& geometry, std::span<const std::byte> parameters,
              const Ordering& ordering) const override {
    const ContextScope scope(context_);
    const Driver& cu = scope.cu;
    auto* const stream = static_cast<CUstream>(ordering.stream);
    if (ordering.blocking) refuse_under_capture(cu, stream);
    for (void* other : ordering.join) order(cu, other, stream);

    std::array<void*, kMaxEntryParameters> pointers;
    for (size_t i = 0; i < spans_.size(); ++i)
      pointers[i] = const_cast<std::byte*>(parameters.data()) + spans_[i].offset();
    const auto& [grid, block, shared] = geometry;
    cu.check(cu.LaunchKernel(handle_, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared, stream,
                             pointers.data(), nullptr),
             "launch");

    for (void* other : ordering.join) order(cu, stream, other);
    if (ordering.blocking) cu.check(cu.StreamSynchronize(stream), "wait for the kernel");
  }

 private:
  const Context& context_;
  CUfunction handle_;
  FunctionLimits limits_;
  std::span<const Span> spans_;
};

}  // namespace

std::unique_ptr<Function> load_function(const Context& context, const DeviceLimits& device, CUmodule module,
                                        const Variant& variant) {
  const Driver& cu = driver();
  CUfunction handle = nullptr;
  const CUresult found = cu.ModuleGetFunction(&handle, module, variant.entry.c_str());
  if (found == CUDA_ERROR_NOT_FOUND) fail(Code::kPackage, "its image has no entry {}", variant.entry);
  cu.check(found, "load the entry");
  check_parameters(cu, handle, variant);

  const auto get = [&](CUfunction_attribute attribute) {
    int value = 0;
    cu.check(cu.FuncGetAttribute(&value, attribute, handle), "describe the entry");
    return value;
  };
  const FunctionLimits limits{get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK), get(CU_FUNC_ATTRIBUTE_NUM_REGS),
                              get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)};
  // Past 48 KiB in all, shared memory needs an opt-in. Variants share a function, so it gets the most.
  const Node& shared = variant.program[variant.shared];
  if (shared.op() != Op::Constant || shared.value() > get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) {
    const auto most = static_cast<int>(device.max_shared - limits.static_shared);
    cu.check(cu.FuncSetAttribute(handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most), "allow shared memory");
  }
  return std::make_unique<GpuFunction>(context, handle, limits, variant);
}

}  // namespace crosswarp::cuda
