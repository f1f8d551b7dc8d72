#include "runtime/cuda/graph.h"

#include <algorithm>
#include <set>

#include "runtime/cuda/enqueue.h"
#include "runtime/cuda/function.h"
#include "runtime/cuda/staging.h"

namespace crosswarp::cuda {
namespace {

// We are not told when a green context is destroyed, and each executable holds device memory, so the oldest is evicted.
constexpr size_t kMaxExecutables = 8;

OwnStream make_stream_in(const Driver& cu, const Context& context) {
  if (context.green == nullptr) return make_stream(cu);
  CUstream stream = nullptr;
  cu.check(cu.GreenCtxStreamCreate(&stream, context.green, CU_STREAM_NON_BLOCKING, 0), "make a stream");
  return {stream, cu.StreamDestroy};
}

// `ends` has the last nodes of each earlier step. Gives this step's.
std::vector<CUgraphNode> capture_step(const StreamScope& scope, const Step& step,
                                      std::span<const std::vector<CUgraphNode>> ends) {
  const Driver& cu = scope.cu;
  std::set<CUgraphNode> distinct;  // A step that enqueues nothing ends where those before it do.
  for (const size_t earlier : step.after) distinct.insert(ends[earlier].begin(), ends[earlier].end());
  std::vector<CUgraphNode> before(distinct.begin(), distinct.end());
  cu.check(cu.StreamUpdateCaptureDependencies(scope.stream, before.data(), before.size(),
                                              CU_STREAM_SET_CAPTURE_DEPENDENCIES),
           "order a graph's calls");
  enqueue_unlocked(scope, step);
  CUstreamCaptureStatus status{};
  const CUgraphNode* last = nullptr;
  size_t count = 0;
  cu.check(cu.StreamGetCaptureInfo(scope.stream, &status, nullptr, nullptr, &last, &count), "order a graph's calls");
  return {last, last + count};
}

// Records the steps into a new graph, which the caller owns. After a failure the stream has left capture mode.
CUgraph capture(const StreamScope& scope, std::span<const Step> steps) {
  const Driver& cu = scope.cu;
  // Relaxed, so that what other threads do meanwhile is neither forbidden nor fatal.
  cu.check(cu.StreamBeginCapture(scope.stream, CU_STREAM_CAPTURE_MODE_RELAXED), "begin a graph");
  CUgraph graph = nullptr;
  try {
    std::vector<std::vector<CUgraphNode>> ends;
    for (const Step& step : steps) ends.push_back(capture_step(scope, step, ends));
  } catch (const Error&) {
    if (cu.StreamEndCapture(scope.stream, &graph) == CUDA_SUCCESS) cu.GraphDestroy(graph);
    throw;
  }
  cu.check(cu.StreamEndCapture(scope.stream, &graph), "end a graph");
  return graph;
}

class GpuGraph final : public Sequence {
 public:
  GpuGraph(Gpu& gpu, std::vector<Step> steps) : gpu_(gpu), steps_(std::move(steps)) {
    for (const Step& step : steps_) {
      if (Module* module = step.function != nullptr ? module_filled_by(*step.function) : nullptr)
        filled_.insert(module);
    }
    executables_.reserve(kMaxExecutables);
    executable_for(gpu.context());
  }

  GpuGraph(const GpuGraph&) = delete;
  GpuGraph& operator=(const GpuGraph&) = delete;

  // The driver keeps a graph that is running until it has finished.
  ~GpuGraph() override {
    try {
      const ContextScope scope(gpu_.context());
      const RelaxedCapture relaxed(scope.cu);
      for (const Instance& executable : executables_) scope.cu.GraphExecDestroy(executable.handle);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): they have gone with their context.
    }
  }

  void launch(const Ordering& ordering) const override {
    const StreamScope scope(gpu_.contexts(), ordering.stream);
    enqueue_in_order(scope, gpu_.tracker(), ordering, [&] {
      if (can_replay(scope)) return replay(scope, filled_.begin());
      for (const Step& step : steps_)
        step.function != nullptr ? step.function->launch(*step.launch, {.stream = ordering.stream})
                                 : clear(scope, step.cleared);
    });
  }

 private:
  // An executable runs in the context that it was captured in, whatever stream it is launched on.
  struct Instance {
    const Context* context;
    CUgraphExec handle;
  };

  // An executable in a separate context could never be destroyed safely, since that context may be gone by then. And
  // the driver cannot capture a graph launch.
  static bool can_replay(const StreamScope& scope) {
    return !scope.is_separate() && (scope.context().green == nullptr || scope.cu.GreenCtxStreamCreate != nullptr) &&
           !is_capturing(scope.cu, scope.stream);
  }

  // Locks the globals of each module from `next` on, and then launches. Locking in address order rules out deadlock.
  void replay(const StreamScope& scope, std::set<Module*>::const_iterator next) const {
    if (next != filled_.end()) {
      const GlobalsLock globals_lock(scope, **next);
      return replay(scope, std::next(next));
    }
    const std::scoped_lock lock(launching_);  // The driver's graphs are not thread-safe.
    scope.cu.check(scope.cu.GraphLaunch(executable_for(scope.context()), scope.stream), "launch a graph");
  }

  // The graph's instance for a primary or green context, which is made on first use.
  CUgraphExec executable_for(const Context& context) const {
    const auto known = std::ranges::find(executables_, &context, &Instance::context);
    if (known != executables_.end()) return known->handle;

    const ContextScope primary(gpu_.context());
    const Driver& cu = primary.cu;
    const RelaxedCapture relaxed(cu);
    const OwnStream stream = make_stream_in(cu, context);
    const std::unique_ptr<CUgraph_st, decltype(cu.GraphDestroy)> graph(
        capture(StreamScope(gpu_.contexts(), stream.get()), steps_), cu.GraphDestroy);
    CUgraphExec handle = nullptr;
    cu.check(cu.GraphInstantiateWithFlags(&handle, graph.get(), 0), "instantiate a graph for " + context.limits.name);
    if (executables_.size() == kMaxExecutables) {
      const auto oldest_green = executables_.begin() + 1;
      cu.GraphExecDestroy(oldest_green->handle);
      executables_.erase(oldest_green);
    }
    return executables_.emplace_back(&context, handle).handle;
  }

  Gpu& gpu_;
  std::vector<Step> steps_;
  std::set<Module*> filled_;  // The modules whose variables the steps fill.
  mutable std::mutex launching_;
  mutable std::vector<Instance> executables_;  // The primary context's first.
};

}  // namespace

std::unique_ptr<Sequence> record_graph(Gpu& gpu, std::vector<Step> steps) {
  return std::make_unique<GpuGraph>(gpu, std::move(steps));
}

}  // namespace crosswarp::cuda
