// Plans the calls of a kernel that has an operator among its variants, and keeps the latest plans.
//
// A plan depends on addresses only through their alignment, and through which tensors are the very same view. So a
// call that is like an earlier one needs only the checks of Arguments. Any number of threads may use it at once.
#pragma once

#include <map>
#include <memory>

#include "runtime/launch/kernel_code.h"
#include "runtime/launch/plan.h"

namespace crosswarp {

class OperatorPlans {
 public:
  // It refers to all three.
  OperatorPlans(const Package& package, const Kernel& kernel, const KernelCode& own_code);

  bool depends_on_context() const { return depends_on_context_; }
  // The most that any callee asks of a tensor. An output that is allocated must have it.
  size_t alignment() const { return alignment_; }

  // Throws if the call is refused. It places the zones of the tensors that are given.
  std::shared_ptr<const Plan> find(Arguments& arguments, const Site& site, bool is_checked,
                                   Relocation& relocation) const;

  // Loads all that can run on the device. Gives why the kernel cannot run there, or nothing.
  std::optional<std::string> preload(Device& device) const;

 private:
  friend class PlanMaker;

  struct Kept {
    std::vector<uint64_t> key;
    std::shared_ptr<const Plan> plan;
  };

  static constexpr size_t kKept = 32;

  std::shared_ptr<const Plan> make(Arguments& arguments, const Site& site, bool is_checked) const;
  const KernelCode& code_of(const Kernel& kernel) const { return &kernel == &kernel_ ? own_code_ : code_.at(&kernel); }
  std::optional<std::string> preload(const Kernel& kernel, Device& device,
                                     std::map<const Kernel*, std::optional<std::string>>& done) const;

  const Kernel& kernel_;
  const KernelCode& own_code_;
  Callees callees_;
  std::map<const Kernel*, KernelCode> code_;
  bool depends_on_context_ = false;
  size_t alignment_ = 1;

  mutable std::atomic_flag busy_;  // Guards the rest. A thread that finds it set does without.
  mutable std::array<uint64_t, kKept> hashes_{};
  mutable std::array<Kept, kKept> kept_;
  mutable size_t oldest_ = 0;
};

}  // namespace crosswarp
