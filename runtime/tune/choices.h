// Finds the places at which one call could take another variant: its own kernel, and each that its steps call.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "abi/contract/steps/expansion.h"
#include "runtime/launch/kernel_code.h"

namespace crosswarp::tuning {

struct Choice {
  const Kernel* kernel;
  size_t variant;              // The one that is taken.
  Tuning group;                // Of all that could stand in for it, with no timings.
  std::vector<int64_t> sizes;  // The group's measures.

  bool is_same_place(const Choice& other) const {
    return kernel == other.kernel && group.variants == other.group.variants && sizes == other.sizes;
  }
};

// It refers to both, and loads code as a launch would. One thread uses it.
class ChoiceFinder final : private LaunchSink {
 public:
  ChoiceFinder(const Package& package, Device& device)
      : package_(package), kernels_(kernels_by_name(package.manifest())), site_{device, nullptr, device.limits()} {}

  // By the package's tunings as they are now, with a step's before its operator's. Throws if the call is refused.
  std::vector<Choice> find(const Kernel& kernel, std::span<const cw_arg> args);

 private:
  bool accepts(const Kernel& kernel, size_t variant, Planner& planner, Verdict verdict) override;
  std::string_view gpu() const override { return site_.limits.model; }
  void note_choice(const Kernel& kernel, const Planner& planner) override;
  size_t size() const override { return choices_.size(); }
  void truncate(size_t size) override { choices_.resize(size); }

  const Package& package_;
  Callees kernels_;
  Site site_;
  std::map<const Kernel*, KernelCode> code_;
  std::vector<Choice> choices_;
};

}  // namespace crosswarp::tuning
