#include "runtime/cuda/executable.h"

#include <algorithm>

namespace crosswarp::cuda {
namespace {

CUDA_MEMSET_NODE_PARAMS memset_of(Region region) { return {region.address, 0, 0, 1, region.bytes, 1}; }

// All of a node but its parameters.
std::array<uint64_t, 5> shape_of(const GraphNode& node) {
  const auto pair = [](uint64_t low, uint64_t high) { return low | (high << 32); };
  const CUDA_KERNEL_NODE_PARAMS& it = node.kernel;
  if (it.func == nullptr) return {node.cleared.address};
  return {reinterpret_cast<uint64_t>(it.func), pair(it.gridDimX, it.gridDimY), pair(it.gridDimZ, it.blockDimX),
          pair(it.blockDimY, it.blockDimZ), it.sharedMemBytes};
}

}  // namespace

bool Executable::make(const Driver& cu, GraphNodes& nodes) {
  if (handle_ != nullptr) cu.GraphExecDestroy(std::exchange(handle_, nullptr));
  if (source_ != nullptr) cu.GraphDestroy(std::exchange(source_, nullptr));
  topology_.assign(nodes.topology.begin(), nodes.topology.end());
  nodes_.assign(nodes.count, {});
  if (cu.GraphCreate(&source_, 0) != CUDA_SUCCESS) return false;
  for (size_t i = 0; i < nodes.count; ++i) {
    const GraphNode node = nodes.at(i);
    std::vector<CUgraphNode> before(node.after.size());
    std::ranges::transform(node.after, before.begin(), [&](size_t earlier) { return nodes_[earlier].handle; });
    const CUDA_MEMSET_NODE_PARAMS clear = memset_of(node.cleared);
    CUgraphNode* made = &nodes_[i].handle;
    const CUresult result =
        node.kernel.func != nullptr
            ? cu.GraphAddKernelNode(made, source_, before.data(), before.size(), &node.kernel)
            : cu.GraphAddMemsetNode(made, source_, before.data(), before.size(), &clear, cu.current_context());
    if (result != CUDA_SUCCESS) return false;
  }
  first_ = nodes_.front().handle;
  return cu.GraphInstantiateWithFlags(&handle_, source_, 0) == CUDA_SUCCESS;
}

[[gnu::hot]] bool Executable::set(const Driver& cu, GraphNodes& nodes) {
  for (size_t i = 0; i < nodes_.size(); ++i) {
    const GraphNode node = nodes.at(i);
    Held& held = nodes_[i];
    const std::array shape = shape_of(node);
    if (shape == held.shape && std::ranges::equal(node.parameters, held.parameters)) continue;
    held.shape = {};
    const CUDA_MEMSET_NODE_PARAMS clear = memset_of(node.cleared);
    const CUresult result = node.kernel.func != nullptr
                                ? cu.GraphExecKernelNodeSetParams(handle_, held.handle, &node.kernel)
                                : cu.GraphExecMemsetNodeSetParams(handle_, held.handle, &clear, cu.current_context());
    if (result != CUDA_SUCCESS) return false;
    held.parameters.assign(node.parameters.begin(), node.parameters.end());
    held.shape = shape;
  }
  return true;
}

bool Executable::enable(const Driver& cu, bool is_enabled) const {
  return std::ranges::all_of(nodes_, [&](const Held& node) {
    return cu.GraphNodeSetEnabled(handle_, node.handle, is_enabled ? 1 : 0) == CUDA_SUCCESS;
  });
}

}  // namespace crosswarp::cuda
