// Puts a call through the checks of a real launch, with no memory, no code and no device. It keeps no state.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "abi/contract/binding/planner.h"
#include "abi/contract/steps/callees.h"

namespace crosswarp::calls {

struct DryRun {
  const Variant* accepted = nullptr;  // The first that takes the call.
  std::string outputs;                // What that would allocate: "y=f32[4]".
  std::vector<std::string> reasons;   // Of those before it, if they were asked for.
  bool is_flawed = false;             // An operator refused it for a flaw of its own: see StepRefusal.
};

// `sms` stands in for the device's own count.
DryRun dry_run(const Kernel& kernel, std::span<const Variant* const> variants, const Callees& callees,
               std::span<const cw_arg> args, const DeviceLimits& device, int64_t sms, bool with_reasons = false);

}  // namespace crosswarp::calls
