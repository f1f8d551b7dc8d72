// A CUDA GPU as a Device of the runtime, and the owner of all per-GPU state: contexts, modules, kept graphs and the
// stream tracker.
//
// There is one Gpu for each ordinal, created on first use and never destroyed. Any thread may use it.
#pragma once

#include <mutex>

#include "abi/base/target.h"
#include "runtime/cuda/contexts.h"
#include "runtime/cuda/kept_graphs.h"
#include "runtime/cuda/module.h"
#include "runtime/cuda/tracker.h"
#include "runtime/launch/device.h"

namespace crosswarp::cuda {

class Gpu final : public Device {
 public:
  // Retains the GPU's primary context on first use. Throws kDevice if there is no driver or no such GPU.
  static Gpu& at(int ordinal);

  // The GPU of the calling thread's current context, or else GPU 0.
  static Gpu& current();

  const DeviceLimits& limits_on(void* stream) override { return StreamScope(contexts_, stream).context().limits; }
  Loaded load(const Package& package, const Kernel& kernel, const Variant& variant) override;
  std::unique_ptr<Sequence> record(std::vector<Step> steps) override;
  void run(const Plan& plan, Relocation& relocation, bool lacks_arena, const Ordering& ordering) override;

  // The primary context, in which owned tensors are allocated.
  const Context& context() const { return contexts_.primary(); }
  Contexts& contexts() { return contexts_; }
  int capability() const { return platform_.capability; }
  Modules& modules() { return modules_; }
  Tracker& tracker() { return tracker_; }
  // A non-blocking stream for copies to and from the host, so that they do not queue behind the caller's kernels. The
  // primary context must be current.
  CUstream copy_stream();
  // Unlike the device's default pool, which belongs to the program, it keeps its memory across synchronisations.
  CUmemoryPool scratch_pool();
  KeptGraphs& kept_graphs() { return kept_graphs_; }

 private:
  Gpu(const Driver& cu, int ordinal, CUdevice device);

  Contexts contexts_;
  Platform platform_;
  Tracker tracker_;
  std::once_flag copy_stream_made_;
  CUstream copy_stream_ = nullptr;
  std::once_flag scratch_pool_made_;
  CUmemoryPool scratch_pool_ = nullptr;
  Modules modules_;
  KeptGraphs kept_graphs_;
};

}  // namespace crosswarp::cuda
