#include "runtime/cuda/graph.h"

#include "runtime/cuda/streams.h"

namespace crosswarp::cuda {
namespace {

CUgraph capture(const Driver& cu, std::span<const Step> steps) {
  CUstream stream = nullptr;
  cu.check(cu.StreamCreate(&stream, CU_STREAM_NON_BLOCKING), "make a stream");
  const std::unique_ptr<CUstream_st, decltype(cu.StreamDestroy)> owned(stream, cu.StreamDestroy);
  // Relaxed, so that what other threads do meanwhile is neither forbidden nor fatal.
  cu.check(cu.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED), "begin a graph");
  CUgraph graph = nullptr;
  try {
    for (const auto& [function, launch] : steps) function->launch(*launch, {.stream = stream});
  } catch (const Error&) {
    if (cu.StreamEndCapture(stream, &graph) == CUDA_SUCCESS) cu.GraphDestroy(graph);
    throw;
  }
  cu.check(cu.StreamEndCapture(stream, &graph), "end a graph");
  return graph;
}

class GpuGraph final : public Sequence {
 public:
  GpuGraph(Gpu& gpu, std::span<const Step> steps) : gpu_(gpu) {
    const ContextScope scope(gpu.context());
    const Driver& cu = scope.cu;
    const BesideCapture beside(cu);
    const std::unique_ptr<CUgraph_st, decltype(cu.GraphDestroy)> graph(capture(cu, steps), cu.GraphDestroy);
    cu.check(cu.GraphInstantiateWithFlags(&executable_, graph.get(), 0), "instantiate a graph");
  }

  GpuGraph(const GpuGraph&) = delete;
  GpuGraph& operator=(const GpuGraph&) = delete;

  // The driver keeps a graph that is running until it has finished.
  ~GpuGraph() override {
    try {
      const ContextScope scope(gpu_.context());
      const BesideCapture beside(scope.cu);
      scope.cu.GraphExecDestroy(executable_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has gone with its context.
    }
  }

  void launch(const Ordering& ordering) const override {
    const ContextScope scope(gpu_.context());
    enqueue_in_order(scope.cu, gpu_.tracker(), ordering, [&](CUstream stream) {
      const std::scoped_lock lock(launching_);  // The driver's graphs are not thread-safe.
      scope.cu.check(scope.cu.GraphLaunch(executable_, stream), "launch a graph");
    });
  }

 private:
  Gpu& gpu_;
  CUgraphExec executable_ = nullptr;
  mutable std::mutex launching_;
};

}  // namespace

std::unique_ptr<Sequence> record_graph(Gpu& gpu, std::span<const Step> steps) {
  return std::make_unique<GpuGraph>(gpu, steps);
}

}  // namespace crosswarp::cuda
