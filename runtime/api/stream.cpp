// The C functions for devices, streams, events and host memory.
#include <cstdlib>

#include "runtime/api/boundary.h"
#include "runtime/cuda/gpu.h"
#include "runtime/cuda/streams.h"

using namespace crosswarp;

struct cw_event {
  DLDevice device;
  CUevent event;  // Of the primary context. Null on the CPU.
};

namespace {

// The CPU has no streams: its launches block.
template <class Action>
cw_error* on_gpu(DLDevice device, Action action) {
  return guarded([&] {
    if (device.device_type == kDLCPU) return;
    if (device.device_type != kDLCUDA || device.device_id < 0)
      fail(Code::kUsage, "there are no streams on {}", describe(device));
    action(cuda::Gpu::at(device.device_id));
  });
}

}  // namespace

size_t cw_gpu_count() { return count_gpus(); }

cw_error* cw_stream_create(DLDevice device, void** stream) {
  if (cw_error* error = guarded([&] { result(stream); })) return error;
  return on_gpu(device, [&](const cuda::Gpu& gpu) {
    const cuda::ContextScope scope(gpu.context());
    *stream = cuda::make_stream(scope.cu).release();
  });
}

cw_error* cw_stream_synchronize(DLDevice device, void* stream) {
  return on_gpu(device, [&](cuda::Gpu& gpu) {
    const cuda::StreamScope scope(gpu.contexts(), stream);
    cuda::refuse_to_block_under_capture(scope.cu, scope.stream);
    cuda::synchronize(scope.cu, scope.stream);
  });
}

void cw_stream_release(DLDevice device, void* stream) {
  if (stream == nullptr) return;
  cw_error_free(on_gpu(device, [&](const cuda::Gpu& gpu) {
    const cuda::ContextScope scope(gpu.context());
    scope.cu.StreamDestroy(static_cast<CUstream>(stream));
  }));
}

cw_error* cw_event_record(DLDevice device, void* stream, cw_event** event) {
  if (cw_error* error = guarded([&] { result(event) = new cw_event{device, nullptr}; })) return error;
  cw_error* error = on_gpu(device, [&](cuda::Gpu& gpu) {
    const cuda::StreamScope scope(gpu.contexts(), stream);
    if (cuda::is_capturing(scope.cu, scope.stream))
      fail(Code::kUsage, "an event cannot be recorded on a stream that is being captured into a graph");
    (*event)->event = cuda::make_event(scope.primary());
    scope.cu.check(cuda::record(scope, (*event)->event, scope.primary()), "record an event");
  });
  if (error != nullptr) cw_event_release(std::exchange(*event, nullptr));
  return error;
}

cw_error* cw_event_query(const cw_event* event, int* done) {
  if (cw_error* error = guarded([&] { required(event, "event"), required(done, "done") = 1; })) return error;
  return on_gpu(event->device, [&](const cuda::Gpu& gpu) {
    const cuda::ContextScope scope(gpu.context());
    const cuda::RelaxedCapture relaxed(scope.cu);
    const CUresult status = scope.cu.EventQuery(event->event);
    *done = status == CUDA_ERROR_NOT_READY ? 0 : 1;
    if (*done != 0) scope.cu.check(status, "wait for the stream");
  });
}

cw_error* cw_event_synchronize(const cw_event* event) {
  if (cw_error* error = guarded([&] { required(event, "event"); })) return error;
  return on_gpu(event->device, [&](const cuda::Gpu& gpu) {
    const cuda::ContextScope scope(gpu.context());
    const cuda::RelaxedCapture relaxed(scope.cu);
    scope.cu.check(scope.cu.EventSynchronize(event->event), "wait for the stream");
  });
}

void cw_event_release(cw_event* event) {
  const std::unique_ptr<cw_event> released(event);
  if (event == nullptr || event->event == nullptr) return;
  cw_error_free(on_gpu(event->device, [&](const cuda::Gpu& gpu) {
    const cuda::ContextScope scope(gpu.context());
    scope.cu.EventDestroy(event->event);
  }));
}

cw_error* cw_host_allocate(DLDevice device, size_t bytes, void** host) {
  constexpr size_t kAlignment = 64;
  bytes = std::max<size_t>(bytes, 1);
  cw_error* error = guarded([&] {
    void*& made = result(host);
    if (device.device_type == kDLCPU && ::posix_memalign(&made, kAlignment, bytes) != 0)
      fail(Code::kMemory, "there is no memory for {} bytes", bytes);
  });
  if (error != nullptr) return error;
  return on_gpu(device, [&](const cuda::Gpu& gpu) {
    const cuda::ContextScope scope(gpu.context());
    const cuda::RelaxedCapture relaxed(scope.cu);
    scope.cu.check(scope.cu.MemHostAlloc(host, bytes, CU_MEMHOSTALLOC_PORTABLE), formatted("pin {} bytes", bytes));
  });
}

void cw_host_release(DLDevice device, void* host) {
  if (device.device_type == kDLCPU || host == nullptr) return std::free(host);
  cw_error_free(on_gpu(device, [&](const cuda::Gpu& gpu) {
    const cuda::ContextScope scope(gpu.context());
    const cuda::RelaxedCapture relaxed(scope.cu);
    scope.cu.MemFreeHost(host);
  }));
}
