// Finds the context in which a stream's work runs, and enters it. context.h describes the kinds of context.
#pragma once

#include <map>
#include <mutex>

#include "runtime/cuda/context.h"

namespace crosswarp::cuda {

// Null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD stand for streams of whichever context is current.
inline bool is_default(CUstream stream) { return reinterpret_cast<uintptr_t>(stream) <= 2; }

// The contexts of one GPU that calls have used so far. Thread-safe. Records are never removed.
class Contexts {
 public:
  Contexts(const Driver& cu, CUdevice device, DeviceLimits limits);

  const Context& primary() const { return primary_; }

  // The calling thread's, or null if it has none on this GPU.
  const Context* current(const Driver& cu);

  // `stream` is not a default one. Throws if it belongs to another GPU, or to a context that has been destroyed.
  const Context& of(const Driver& cu, CUstream stream);

 private:
  const Context& find(const Driver& cu, CUcontext handle, CUstream stream);

  CUdevice device_;
  Context primary_;
  std::mutex mutex_;
  std::map<unsigned long long, Context> others_;  // By id.
};

// Lets this thread enqueue work on a stream until the scope ends, by entering the stream's context if it must. A
// default stream belongs to the thread's current context if that is on this GPU, and otherwise to the primary one.
//
// In the usual case, a stream of the primary context when that is current, this takes no lock.
class StreamScope {
 public:
  StreamScope(Contexts& contexts, void* handle)
      : cu(driver()), stream(static_cast<CUstream>(handle)), contexts_(contexts) {
    const Context& primary = contexts.primary();
    CUcontext owner = nullptr;
    // Check the context first, because after a reset it is not safe to pass the stream's handle to the driver.
    if (!is_current(cu, primary) ||
        (!is_default(stream) && (cu.StreamGetCtx(stream, &owner) != CUDA_SUCCESS || owner != primary.handle)))
        [[unlikely]] {
      enter();
    }
  }
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  ~StreamScope() {
    if (CUcontext popped = nullptr; pushed_) [[unlikely]]
      cu.CtxPopCurrent(&popped);
  }

  const Context& context() const { return *context_; }
  const Context& primary() const { return contexts_.primary(); }
  bool is_primary() const { return context_ == &primary(); }
  // Whether the stream belongs to a context from cuCtxCreate.
  bool is_separate() const { return context_->home != &primary(); }

  // The context that must be current to use `other`, another stream that was given to the same call.
  const Context& context_to_enter(CUstream other) const {
    return is_default(other) ? *defaults_ : *contexts_.of(cu, other).home;
  }

  const Driver& cu;
  CUstream_st* const stream;

 private:
  void enter();

  Contexts& contexts_;
  const Context* context_ = &contexts_.primary();
  const Context* defaults_ = context_;  // The context that a default stream refers to in this call.
  bool pushed_ = false;
};

}  // namespace crosswarp::cuda
