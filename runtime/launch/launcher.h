// One kernel of an open package: picks the variant for a call, and launches it.
//
// A launch tries the memo, and else, in order, each variant that the index has not ruled out. Nothing is allocated or
// enqueued until one has accepted, so a refusal changes nothing. A kernel with an operator among its
// variants goes by a Plan instead. Any number of threads may launch at once.
#pragma once

#include <crosswarp/crosswarp.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "registry/package.h"
#include "runtime/launch/allocation.h"
#include "runtime/launch/device.h"
#include "runtime/launch/launch_memo.h"
#include "runtime/launch/operator_plans.h"

namespace crosswarp {

// A launch that has passed its checks.
struct PreparedCall {
  Device* device = nullptr;
  const Function* function = nullptr;   // Null if there is nothing to do.
  std::unique_ptr<Function> checkable;  // What `function` is on the CPU, where it knows the call's memory.
  const Variant* variant = nullptr;
  const DeviceLimits* limits = nullptr;  // Of the context that it was checked for. Null if any would do.
  Launch launch;
  // An operator has these in place of a function and a launch.
  std::shared_ptr<const Plan> plan;
  Relocation relocation;
  bool lacks_arena = false;
  // Bit i says that `owners[i]` is set.
  uint64_t owned = 0;
  Owners owners;

  void run(const Ordering& ordering) {
    if (plan != nullptr) [[unlikely]]
      return device->run(*plan, relocation, lacks_arena, ordering);
    function->launch(launch, ordering);
  }
};

class Launcher {
 public:
  Launcher(std::shared_ptr<const Package> package, std::string_view name, std::span<const int64_t> tile = {});

  // One that launches only the variants with this tile. It is an error if none has it.
  std::shared_ptr<Launcher> partitioned(std::span<const int64_t> tile) const;

  const Kernel& kernel() const { return kernel_; }
  const std::string& signature() const { return signature_; }

  // The errors of these name the kernel.
  void launch(std::span<const cw_arg> args, const cw_launch_options& options) const;
  void prepare(std::span<const cw_arg> args, const cw_launch_options& options, PreparedCall& call,
               Effects& effects) const;
  // Loads each variant that can run on the device. It is an error if none can.
  void preload(Device& device) const;
  void launch(const PreparedCall& call, const Ordering& ordering) const;
  // Refuses a call with `limits` if the stream is of another context, in which it would be wrong or would not fit.
  void check_context(const PreparedCall& call, void* stream) const;
  [[noreturn]] void refuse_read_only(size_t parameter) const;

  // Runs `action`. An Error that it throws gains the kernel's name, and a refusal its signatures too.
  template <class Action>
  auto with_context(Action action) const {
    try {
      return action();
    } catch (Error& error) {
      add_context(error);
      throw;
    }
  }

 private:
  // `effects` may be null.
  void check(std::span<const cw_arg> args, const cw_launch_options& options, PreparedCall& call,
             Effects* effects) const;
  // To the checks, an owned tensor is its view.
  std::span<const cw_arg> as_views(std::span<const cw_arg> args, std::array<cw_arg, kMaxParameters>& views,
                                   PreparedCall& call) const;
  void plan(std::span<const cw_arg> args, const cw_launch_options& options, PreparedCall& call) const;
  void launch_tracked(PreparedCall& call, Ordering ordering) const;
  const Function* choose(const Arguments& arguments, Planner& planner, const Site& site) const;
  const Function* choose_tuned(size_t first, Planner& planner, const Site& site) const;
  [[noreturn]] void refuse(Planner& planner, const Site& site) const;
  void add_context(Error& error) const;

  std::shared_ptr<const Package> package_;
  const Kernel& kernel_;
  std::string signature_;
  bool depends_on_context_;  // Some variant is checked by the number of SMs.
  KernelCode code_;
  std::unique_ptr<OperatorPlans> plans_;  // Null unless some variant is an operator.
  mutable LaunchMemo memo_;
};

Ordering ordering_of(const cw_launch_options& options);

// For a launch with CW_LAUNCH_CHECK.
void require_cpu_for_checking(const Device& device);

}  // namespace crosswarp
