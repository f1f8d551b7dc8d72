// An executable CUDA graph of kernels and clears, whose nodes can be given other launches. Its owner locks it, and has
// the primary context current. Each function returns false if the driver refuses.
#pragma once

#include <span>
#include <vector>

#include "abi/contract/binding/setup.h"
#include "runtime/cuda/context.h"

namespace crosswarp::cuda {

struct GraphNode {
  CUDA_KERNEL_NODE_PARAMS kernel{};       // Without a function, the node fills `cleared` with zeros.
  std::span<const std::byte> parameters;  // What `kernel` points to.
  Region cleared{};
  std::span<const size_t> after;
};

// The nodes of one launch.
class GraphNodes {
 public:
  virtual ~GraphNodes() = default;

  // It lasts until the next is asked for.
  virtual GraphNode at(size_t index) = 0;

  size_t count = 1;
  std::span<const uint64_t> topology;  // See Plan. Empty for one kernel.
};

// It is never destroyed, since at exit the driver may be gone before us.
class Executable {
 public:
  CUgraphExec handle() const { return handle_; }
  bool has(std::span<const uint64_t> topology) const { return std::ranges::equal(topology_, topology); }

  // It replaces what this was, and so takes no more of the driver's memory.
  bool make(const Driver& cu, GraphNodes& nodes);
  // Of one kernel.
  bool set(const Driver& cu, const CUDA_KERNEL_NODE_PARAMS& kernel) const {
    return cu.GraphExecKernelNodeSetParams(handle_, first_, &kernel) == CUDA_SUCCESS;
  }
  // Of its topology. Only the nodes that have changed are set.
  bool set(const Driver& cu, GraphNodes& nodes);
  bool enable(const Driver& cu, bool is_enabled) const;

 private:
  // A node, and what it was set to last.
  struct Held {
    CUgraphNode handle = nullptr;
    std::array<uint64_t, 5> shape{};
    std::vector<std::byte> parameters;
  };

  CUgraphExec handle_ = nullptr;
  CUgraphNode first_ = nullptr;
  CUgraph source_ = nullptr;  // It owns the nodes' handles.
  std::vector<Held> nodes_;
  std::vector<uint64_t> topology_;
};

}  // namespace crosswarp::cuda
