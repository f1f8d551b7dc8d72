#include "abi/contract/steps/callees.h"

#include <algorithm>

#include "abi/base/format.h"
#include "abi/base/limits.h"

namespace crosswarp {

Callees kernels_by_name(const Manifest& manifest) {
  Callees kernels;
  for (const Kernel& kernel : manifest.kernels) kernels.emplace(kernel.name, &kernel);
  return kernels;
}

Callees callees_of(const Kernel& kernel, const Callees& kernels) {
  Callees found;
  for (std::vector<const Kernel*> pending{&kernel}; !pending.empty();) {
    const Kernel& caller = *pending.back();
    pending.pop_back();
    for_each_call(caller, [&](const OperatorStep& step) {
      const auto callee = kernels.find(step.callee);
      if (callee != kernels.end() && found.insert(*callee).second) pending.push_back(callee->second);
    });
  }
  return found;
}

std::optional<std::string> CallDepths::problem(const Kernel& kernel) {
  if (depth_of(kernel) > kMaxCallDepth && !problem_)
    problem_ = formatted("it calls operators more than {} deep", kMaxCallDepth);
  return problem_;
}

// 0 for a kernel that is no operator.
size_t CallDepths::depth_of(const Kernel& kernel) {
  if (const auto known = depths_.find(&kernel); known != depths_.end()) return known->second;
  if (!problem_ && std::ranges::count(path_, kernel.name) > 0) {
    problem_ = formatted("an operator may not call itself, but {} calls {}", joined(path_, " calls "), kernel.name);
  }
  if (problem_ || path_.size() > kMaxCallDepth) return kMaxCallDepth;
  path_.push_back(kernel.name);
  size_t depth = 0;
  for_each_call(kernel, [&](const OperatorStep& step) {
    const auto callee = kernels_.find(step.callee);
    depth = std::max(depth, 1 + (callee != kernels_.end() ? depth_of(*callee->second) : 0));
  });
  path_.pop_back();
  return depths_[&kernel] = depth;
}

}  // namespace crosswarp
