#include "runtime/cuda/kept_graphs.h"

#include <algorithm>
#include <charconv>
#include <span>

#include "abi/base/environment.h"
#include "abi/base/error.h"
#include "abi/base/hash.h"
#include "abi/base/try_lock.h"
#include "runtime/cuda/streams.h"

namespace crosswarp::cuda {
namespace {

constexpr size_t kGraphsInMiB = 8;  // Each takes about 113 KB of the GPU's memory.
constexpr size_t kDefaultMiB = 16;
constexpr size_t kMaxMiB = 512;
constexpr size_t kFirstReserve = 32;
constexpr size_t kLaterReserve = 8;

// In launches.
constexpr uint32_t kRepeatsToKeep = 16;
constexpr uint32_t kOperatorRepeatsToKeep = 4;  // Before its kernels have graphs of their own.
constexpr uint64_t kIdleToEvict = 2048;
constexpr uint64_t kBetweenEvictions = 256;  // So a program whose grids come and go pays little for each launch.
// Before a graph leaves its stream. By then it has seldom a launch pending, behind which the drain would queue.
constexpr std::chrono::milliseconds kIdleToDrain(250);

class OneKernel final : public GraphNodes {
 public:
  explicit OneKernel(const CUDA_KERNEL_NODE_PARAMS& kernel) : kernel_(kernel) {}

  GraphNode at(size_t /*index*/) override { return {kernel_}; }

 private:
  const CUDA_KERNEL_NODE_PARAMS& kernel_;
};

size_t most_graphs() {
  const std::string text = environment_variable("CROSSWARP_GRAPH_MIB");
  size_t mib = kDefaultMiB;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), mib);
  if (!text.empty() && (failure != std::errc() || *end != '\0' || mib > kMaxMiB)) {
    fail(Code::kUsage, "CROSSWARP_GRAPH_MIB is '{}', but must be a whole number from 0 to {}", text, kMaxMiB);
  }
  // Nsight Systems shows a graph as one block with no kernel's name, and Nsight Compute counts launches.
  const bool is_profiled =
      environment_flag("NSYS_PROFILING_SESSION_ID") || environment_flag("NV_COMPUTE_PROFILER_PERFWORKS_DIR");
  return is_profiled || wants_plain_launches() ? 0 : mib * kGraphsInMiB;
}

uint64_t hash_of(const CUDA_KERNEL_NODE_PARAMS& kernel) {
  const auto pair = [](uint64_t low, uint64_t high) { return low | (high << 32); };
  uint64_t hash = 0;
  for (const uint64_t word :
       {reinterpret_cast<uint64_t>(kernel.func), pair(kernel.gridDimX, (kernel.gridDimY << 16) | kernel.gridDimZ),
        pair(kernel.sharedMemBytes, (kernel.blockDimX << 20) | (kernel.blockDimY << 8) | kernel.blockDimZ)}) {
    hash = mix(hash, word);
  }
  return hash;
}

}  // namespace

bool wants_plain_launches() {
  return environment_flag("CROSSWARP_PLAIN_LAUNCHES") || environment_flag("CUDA_LAUNCH_BLOCKING");
}

KeptGraphs::KeptGraphs() : graphs_(most_graphs()) {}

// If the driver refuses, there are fewer graphs, and more launches are plain.
void KeptGraphs::reserve(const Driver& cu, const CUDA_KERNEL_NODE_PARAMS& sample) {
  const TryLock assigning(assigning_);
  if (!assigning || reserved_ == graphs_.size()) return;
  const RelaxedCapture relaxed(cu);
  if (drain_stream_ == nullptr && cu.StreamCreate(&drain_stream_, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS) return;
  if (drained_ == nullptr && cu.EventCreate(&drained_, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return;
  const size_t wanted = std::min(graphs_.size(), std::max(kFirstReserve, reserved_ + kLaterReserve));
  OneKernel nodes(sample);
  while (reserved_ < wanted && graphs_[reserved_].executable.make(cu, nodes)) ++reserved_;
}

[[gnu::hot]] bool KeptGraphs::launch(const Driver& cu, CUstream stream, const CUDA_KERNEL_NODE_PARAMS& kernel) {
  OneKernel nodes(kernel);
  return launch(cu, stream, hash_of(kernel), nodes, [&](Executable& executable) { return executable.set(cu, kernel); });
}

[[gnu::hot]] bool KeptGraphs::launch(const Driver& cu, CUstream stream, uint64_t hash, GraphNodes& nodes) {
  return launch(cu, stream, hash, nodes, [&](Executable& executable) { return executable.set(cu, nodes); });
}

template <class Set>
inline bool KeptGraphs::launch(const Driver& cu, CUstream stream, uint64_t hash, GraphNodes& nodes, Set set) {
  unsigned long long id = 0;
  if (graphs_.empty() || cu.StreamGetId(stream, &id) != CUDA_SUCCESS) return false;
  Shard& shard = shards_[id % shards_.size()];
  const TryLock lock(shard.busy);
  if (!lock) return false;
  const uint64_t now = clock_.load(std::memory_order_relaxed) + 1;
  clock_.store(now, std::memory_order_relaxed);
  // An operator's graph saves the GPU time too, between its launches.
  const bool is_single = nodes.count == 1;
  if (is_single && !shard.pace.is_host_bound(cu, stream)) return false;

  hash = mix(hash, id);
  Slot* slot = find(shard, hash ^ (hash >> 29));
  if (slot == nullptr) return false;
  if (slot->graph == nullptr) [[unlikely]] {
    if (++slot->repeats < (is_single ? kRepeatsToKeep : kOperatorRepeatsToKeep)) return false;
    slot->repeats = 0;
    assign(cu, shard, *slot, id, nodes);
    if (slot->graph == nullptr) return false;
  }
  Graph& graph = *slot->graph;
  // Launches of one executable run in order whatever their streams, so sharing one would make two streams wait.
  if (graph.stream != id || !graph.executable.has(nodes.topology)) return false;
  graph.last_used = now;
  // If either fails, the plain launch will say why.
  return set(graph.executable) && cu.GraphLaunch(graph.executable.handle(), stream) == CUDA_SUCCESS;
}

// A launch that is new takes the place of the one that has repeated least. Null if the bucket holds only graphs.
inline KeptGraphs::Slot* KeptGraphs::find(Shard& shard, uint64_t hash) {
  const auto key = static_cast<uint32_t>(hash >> 32);
  Slot* least = nullptr;
  for (Slot& slot : shard.buckets[hash % shard.buckets.size()]) {
    if (slot.key == key) return &slot;
    if (slot.graph == nullptr && (least == nullptr || slot.repeats < least->repeats)) least = &slot;
  }
  if (least != nullptr) *least = {key};
  return least;
}

// Gives the slot a graph, if one can be had.
[[gnu::noinline]] void KeptGraphs::assign(const Driver& cu, Shard& shard, Slot& slot, unsigned long long stream,
                                          GraphNodes& nodes) {
  const TryLock assigning(assigning_);
  if (!assigning) return;
  Graph* graph = taken_ < reserved_ ? &graphs_[taken_++] : evict(cu, shard, stream);
  if (graph == nullptr) return;
  if (!graph->executable.has(nodes.topology)) {
    const RelaxedCapture relaxed(cu);
    if (!graph->executable.make(cu, nodes)) return;  // It is never used again.
  }
  graph->stream = stream;
  graph->shard = &shard;
  graph->slot = &slot;
  slot.graph = graph;
}

// One that has long been idle. The stream's own can be had at once, but another's must be drained first.
KeptGraphs::Graph* KeptGraphs::evict(const Driver& cu, const Shard& own, unsigned long long stream) {
  const uint64_t now = clock_;
  if (now < quiet_until_) return nullptr;
  quiet_until_ = now + kBetweenEvictions;
  const RelaxedCapture relaxed(cu);
  Graph* found = take_drained(cu);
  const auto time = std::chrono::steady_clock::now();
  for (Graph& graph : std::span(graphs_).first(taken_)) {
    if (graph.shard == nullptr) continue;
    const TryLock lock(graph.shard->busy);
    if (!lock && graph.shard != &own) continue;
    if (std::exchange(graph.noted_use, graph.last_used) != graph.last_used) graph.noted_at = time;
    const bool is_wanted =
        graph.stream == stream ? found == nullptr : draining_ == nullptr && time - graph.noted_at > kIdleToDrain;
    if (!is_wanted || graph.last_used + kIdleToEvict > now) continue;
    *graph.slot = {};
    graph.shard = nullptr;
    if (graph.stream == stream) {
      found = &graph;
    } else {
      begin_draining(cu, graph);
    }
  }
  return found;
}

// Its stream may be gone, so no event can be recorded there. But a launch follows the executable's earlier ones, so an
// empty one on a stream of our own ends after them. If the driver refuses, the graph is never used again.
void KeptGraphs::begin_draining(const Driver& cu, Graph& graph) {
  if (graph.executable.enable(cu, false) && cu.GraphLaunch(graph.executable.handle(), drain_stream_) == CUDA_SUCCESS &&
      cu.EventRecord(drained_, drain_stream_) == CUDA_SUCCESS) {
    draining_ = &graph;
  }
}

KeptGraphs::Graph* KeptGraphs::take_drained(const Driver& cu) {
  if (draining_ == nullptr || cu.EventQuery(drained_) != CUDA_SUCCESS) return nullptr;
  Graph* graph = std::exchange(draining_, nullptr);
  return graph->executable.enable(cu, true) ? graph : nullptr;
}

}  // namespace crosswarp::cuda
