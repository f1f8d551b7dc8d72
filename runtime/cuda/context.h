// Our record of a CUDA context, and a guard that makes one current. A GPU has three kinds of context:
// - the primary one, which frameworks and the CUDA runtime share, and which we retain and never release;
// - a green one, which is the primary one restricted to some of its SMs;
// - a separate one, from cuCtxCreate, which has modules and events of its own.
//
// The caller owns the last two, and may destroy them between any two calls without telling us, so their handles are
// used only during a call on one of their streams.
#pragma once

#include "abi/contract/binding/geometry.h"
#include "runtime/cuda/driver.h"

namespace crosswarp::cuda {

// Immutable once Contexts has returned it, and never freed, so its address can serve as a key after
// the context is gone.
struct Context {
  Context(CUcontext handle, unsigned long long id, DeviceLimits limits)
      : handle(handle), id(id), limits(std::move(limits)) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  CUcontext handle;
  unsigned long long id;  // Unique for the process, whereas a handle is reused after a reset or by a later context.
  DeviceLimits limits;
  const Context* home = this;  // The context whose modules and events it uses: the primary one for a green context.
  CUgreenCtx green = nullptr;
};

// Throws kDevice if the context has been reset or destroyed since it was recorded.
void require_alive(const Driver& cu, const Context& context);

// Ids are never reused, so this shows that the context is alive too.
inline bool is_current(const Driver& cu, const Context& context) {
  unsigned long long id = 0;
  return cu.current_context() == context.handle && cu.CtxGetId(nullptr, &id) == CUDA_SUCCESS && id == context.id;
}

// Makes a context current on this thread until the scope ends, unless it is already.
class ContextScope {
 public:
  explicit ContextScope(const Context& context) : cu(driver()) {
    if (!is_current(cu, context)) [[unlikely]]
      push(context);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    if (CUcontext popped = nullptr; pushed_) [[unlikely]]
      cu.CtxPopCurrent(&popped);
  }

  const Driver& cu;

 private:
  void push(const Context& context);

  bool pushed_ = false;
};

}  // namespace crosswarp::cuda
