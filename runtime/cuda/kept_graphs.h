// Launches a kernel that repeats through a graph of one node, which takes half the host time of cuLaunchKernel, and an
// operator through a graph of all its launches. docs/design/launch.md explains the design.
//
// At any time a graph serves one set of functions, grids and blocks, and one stream of the primary context. Its
// parameters are set and it is launched under one lock, so no thread launches another's update. Every lock is only
// tried: a thread that finds one taken launches plainly. Any thread may call, with the primary context current.
#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "runtime/cuda/executable.h"
#include "runtime/cuda/pace.h"

namespace crosswarp::cuda {

// Whether the environment asks for cuLaunchKernel and nothing else, or a tool is attached that needs that.
bool wants_plain_launches();

class KeptGraphs {
 public:
  // Throws kUsage if CROSSWARP_GRAPH_MIB is no number.
  KeptGraphs();

  // Makes more graphs, up to the bound. That may wait for the whole GPU, so call it just after something else has.
  // `sample` is any valid launch, and is not run.
  void reserve(const Driver& cu, const CUDA_KERNEL_NODE_PARAMS& sample);

  // False if it has enqueued nothing, and the caller is to launch plainly. The stream is not being captured.
  bool launch(const Driver& cu, CUstream stream, const CUDA_KERNEL_NODE_PARAMS& kernel);
  // The same for an operator. `hash` is its plan's.
  bool launch(const Driver& cu, CUstream stream, uint64_t hash, GraphNodes& nodes);

 private:
  struct Shard;
  struct Slot;

  // The driver waits for the GPU whenever it needs more memory for executables, so a launch never adds one. It is
  // given one that exists, whose function and grid it then replaces. Only one of another topology is made again.
  struct Graph {
    Executable executable;
    uint64_t last_used = 0;  // Under its shard's lock, which a change of the next three needs too.
    unsigned long long stream = 0;
    Shard* shard = nullptr;  // Null if it serves no launch.
    Slot* slot = nullptr;
    // When the search for one to evict first saw this `last_used`.
    uint64_t noted_use = 0;
    std::chrono::steady_clock::time_point noted_at;
  };

  // A launch that has been seen lately.
  struct Slot {
    uint32_t key = 0;  // A hash. A collision costs only time, since an update sets the function and the grid too.
    uint32_t repeats = 0;
    Graph* graph = nullptr;
  };

  // The streams whose ids are equal modulo the number of shards.
  struct Shard {
    std::atomic_flag busy;
    Pace pace;
    std::array<std::array<Slot, 4>, 32> buckets;
  };

  static Slot* find(Shard& shard, uint64_t hash);
  template <class Set>
  bool launch(const Driver& cu, CUstream stream, uint64_t hash, GraphNodes& nodes, Set set);
  void assign(const Driver& cu, Shard& shard, Slot& slot, unsigned long long stream, GraphNodes& nodes);
  Graph* evict(const Driver& cu, const Shard& own, unsigned long long stream);
  void begin_draining(const Driver& cu, Graph& graph);
  Graph* take_drained(const Driver& cu);

  std::array<Shard, 32> shards_;
  std::atomic<uint64_t> clock_ = 0;  // Counts launches. A lost update does no harm.

  std::atomic_flag assigning_;  // Guards the rest.
  std::vector<Graph> graphs_;
  size_t reserved_ = 0;  // The first of `graphs_`, which have been made.
  size_t taken_ = 0;     // The first of those, which have been used.
  uint64_t quiet_until_ = 0;
  // One graph that is leaving its stream, and what tells when its last launch there has finished.
  Graph* draining_ = nullptr;
  CUstream drain_stream_ = nullptr;
  CUevent drained_ = nullptr;
};

}  // namespace crosswarp::cuda
