#include "runtime/api/boundary.h"
#include "runtime/cuda/gpu.h"
#include "runtime/cuda/streams.h"

using namespace crosswarp;

namespace {

// The CPU has no streams: its launches block.
template <class Action>
cw_error* on_gpu(DLDevice device, Action action) {
  return guarded([&] {
    if (device.device_type == kDLCPU) return;
    if (device.device_type != kDLCUDA || device.device_id < 0)
      fail(Code::kUsage, "there are no streams on {}", describe(device));
    const cuda::ContextScope scope(cuda::Gpu::at(device.device_id).context());
    action(scope.cu);
  });
}

}  // namespace

size_t cw_gpu_count() { return count_gpus(); }

cw_error* cw_stream_create(DLDevice device, void** stream) {
  if (cw_error* error = guarded([&] { result(stream); })) return error;
  return on_gpu(device, [&](const cuda::Driver& cu) {
    CUstream made = nullptr;
    cu.check(cu.StreamCreate(&made, CU_STREAM_NON_BLOCKING), "make a stream");
    *stream = made;
  });
}

cw_error* cw_stream_synchronize(DLDevice device, void* stream) {
  return on_gpu(device, [&](const cuda::Driver& cu) {
    cuda::refuse_to_block_under_capture(cu, static_cast<CUstream>(stream));
    cuda::synchronize(cu, static_cast<CUstream>(stream));
  });
}

void cw_stream_release(DLDevice device, void* stream) {
  if (stream == nullptr) return;
  cw_error_free(on_gpu(device, [&](const cuda::Driver& cu) { cu.StreamDestroy(static_cast<CUstream>(stream)); }));
}
