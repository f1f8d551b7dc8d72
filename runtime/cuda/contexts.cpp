#include "runtime/cuda/contexts.h"

#include "abi/base/error.h"

namespace crosswarp::cuda {
namespace {

Context retain_primary(const Driver& cu, CUdevice device, DeviceLimits limits) {
  CUcontext handle = nullptr;
  unsigned long long id = 0;
  cu.check(cu.DevicePrimaryCtxRetain(&handle, device), "make the device's context");
  cu.check(cu.CtxGetId(handle, &id), "make the device's context");
  return {handle, id, std::move(limits)};
}

// Null if the stream's context is not a green one.
CUgreenCtx green_context_of(const Driver& cu, CUstream stream) {
  CUgreenCtx green = nullptr;
  return cu.StreamGetGreenCtx != nullptr && cu.StreamGetGreenCtx(stream, &green) == CUDA_SUCCESS ? green : nullptr;
}

CUdevice device_of(const Driver& cu, CUcontext handle) {
  CUdevice device = 0;
  cu.check(cu.CtxPushCurrent(handle), "enter the stream's context");
  const CUresult found = cu.CtxGetDevice(&device);
  cu.CtxPopCurrent(&handle);
  cu.check(found, "find the stream's device");
  return device;
}

}  // namespace

Contexts::Contexts(const Driver& cu, CUdevice device, DeviceLimits limits)
    : device_(device), primary_(retain_primary(cu, device, std::move(limits))) {}

const Context* Contexts::current(const Driver& cu) {
  CUdevice device = 0;
  CUcontext handle = cu.current_context();
  if (handle == nullptr || cu.CtxGetDevice(&device) != CUDA_SUCCESS || device != device_) return nullptr;
  return &find(cu, handle, nullptr);
}

const Context& Contexts::of(const Driver& cu, CUstream stream) {
  CUcontext handle = nullptr;
  CUresult found = cu.StreamGetCtx(stream, &handle);
  // Not every driver answers that for a stream from cuGreenCtxStreamCreate.
  if (found == CUDA_ERROR_NOT_SUPPORTED && cu.CtxFromGreenCtx != nullptr)
    found = cu.CtxFromGreenCtx(&handle, green_context_of(cu, stream));
  if (found == CUDA_ERROR_CONTEXT_IS_DESTROYED) {
    fail(Code::kDevice, "stream {} belongs to a context that has been destroyed; pass a stream of a live one",
         static_cast<const void*>(stream));
  }
  cu.check(found, "find the stream's context");
  return find(cu, handle, stream);
}

// The record of a context, which is made on first sight. `stream` is one of its streams.
const Context& Contexts::find(const Driver& cu, CUcontext handle, CUstream stream) {
  if (handle == primary_.handle) return primary_;
  unsigned long long id = 0;
  cu.check(cu.CtxGetId(handle, &id), "identify the stream's context");
  const std::scoped_lock lock(mutex_);
  if (const auto known = others_.find(id); known != others_.end()) return known->second;

  if (const CUdevice device = device_of(cu, handle); device != device_) {
    fail(Code::kContract,
         "stream {} belongs to context {} of cuda:{}, but the call is on cuda:{}; pass a stream of that GPU",
         static_cast<const void*>(stream), id, device, device_);
  }
  CUgreenCtx green = green_context_of(cu, stream);
  DeviceLimits limits = primary_.limits;
  if (cu.CtxGetDevResource != nullptr) {
    CUdevResource resource{};
    const CUresult counted = cu.CtxGetDevResource(handle, &resource, CU_DEV_RESOURCE_TYPE_SM);
    if (green != nullptr) cu.check(counted, "count a green context's SMs");
    if (counted == CUDA_SUCCESS) limits.sms = resource.sm.smCount;
  }
  limits.name = formatted("{}context {} ({} SMs) of {}", green != nullptr ? "green " : "", id, limits.sms, limits.name);
  Context& context = others_.try_emplace(id, handle, id, std::move(limits)).first->second;
  context.green = green;
  if (green != nullptr) context.home = &primary_;
  return context;
}

// The slow path: the thread's context is not the primary one, or the stream belongs to another.
void StreamScope::enter() {
  require_alive(cu, primary());
  const Context* current = contexts_.current(cu);
  if (current != nullptr) defaults_ = current;
  context_ = is_default(stream) ? defaults_ : &contexts_.of(cu, stream);
  // A green context may be current to only one thread at a time, and its streams work from the primary one.
  if (current == context_ || current == context_->home) return;
  cu.check(cu.CtxPushCurrent(context_->home->handle), "enter the stream's context");
  pushed_ = true;
}

}  // namespace crosswarp::cuda
