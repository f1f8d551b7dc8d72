#include "runtime/cuda/context.h"

#include "abi/error.h"

namespace crosswarp::cuda {

Context::Context(const Driver& cu, CUdevice device) {
  cu.check(cu.DevicePrimaryCtxRetain(&handle, device), "make the device's context");
  cu.check(cu.CtxGetId(handle, &id), "make the device's context");
}

ContextScope::ContextScope(const Context& context) : cu(driver()) {
  unsigned long long id = 0;
  // Ids are never reused, so one call shows that the context is both current and alive.
  if (cu.CtxGetId(nullptr, &id) == CUDA_SUCCESS && id == context.id) return;
  const CUresult found = cu.CtxGetId(context.handle, &id);
  if (found == CUDA_ERROR_CONTEXT_IS_DESTROYED || (found == CUDA_SUCCESS && id != context.id)) {
    fail(Code::kDevice,
         "the GPU's primary context has been reset, which unloaded its code. The process must restart to launch on it "
         "again.");
  }
  cu.check(found, "find the device's context");
  cu.check(cu.CtxPushCurrent(context.handle), "enter the device's context");
  pushed_ = true;
}

ContextScope::~ContextScope() {
  CUcontext popped = nullptr;
  if (pushed_) cu.CtxPopCurrent(&popped);
}

}  // namespace crosswarp::cuda
