// One kernel's variants on the devices: it loads each one's code once, and says whether a variant can run a call.
// Any number of threads may use it at once. It refers to its package.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "abi/contract/binding/planner.h"
#include "abi/contract/binding/variant_index.h"
#include "runtime/launch/device.h"

namespace crosswarp {

// Where a call is to run.
struct Site {
  Device& device;
  void* stream;
  const DeviceLimits& limits;
};

inline bool runs_together(const Variant& variant) { return !variant.cluster.empty() || variant.cooperative; }
inline bool has_op(const Variant& variant, Op op) { return std::ranges::count(variant.program, op, &Node::op) > 0; }
// Whether it is checked by the number of SMs.
inline bool depends_on_context(const Variant& variant) {
  return has_op(variant, Op::DeviceSms) || runs_together(variant);
}

class KernelCode {
 public:
  // Unless `tile` is empty, only variants with that tile accept a call.
  KernelCode(const Package& package, const Kernel& kernel, std::span<const int64_t> tile = {});

  const VariantIndex& index() const { return index_; }

  // For a variant that has code. `function` is null if the call has nothing to do.
  bool accepts(size_t variant, Planner& planner, const Site& site, Verdict verdict, const Function*& function) const;
  const Loaded& load(size_t variant, Device& device) const;

 private:
  std::atomic<const Loaded*>& slot_of(size_t variant, const Device& device) const {
    return loaded_[(device.slot() * kernel_.variants.size()) + variant];
  }

  const Package& package_;
  const Kernel& kernel_;
  bool reads_occupancy_;
  std::vector<bool> is_passed_over_;  // For each variant, or empty.
  VariantIndex index_;
  // For each device, for each variant. Launches read it without the lock.
  mutable std::vector<std::atomic<const Loaded*>> loaded_;
  mutable std::mutex loading_;
  mutable std::deque<Loaded> owned_;
};

}  // namespace crosswarp
