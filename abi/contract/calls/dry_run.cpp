#include "abi/contract/calls/dry_run.h"

#include "abi/contract/steps/expansion.h"

namespace crosswarp::calls {
namespace {

// Limits that only loaded code knows are left out.
bool fits_device(const Geometry& geometry, const DeviceLimits& device, Verdict verdict) {
  return geometry.is_empty() || (fits(geometry, device, {.max_threads = INT64_MAX}, verdict) &&
                                 fits_together(geometry, false, device, {INT64_MAX, INT64_MAX}, verdict));
}

class DrySink final : public LaunchSink {
 public:
  explicit DrySink(const DeviceLimits& device) : device_(device) {}

  bool accepts(const Kernel& kernel, size_t variant, Planner& planner, Verdict verdict) override {
    return planner.plan(kernel.variants[variant], verdict) && fits_device(planner.geometry(), device_, verdict);
  }

 private:
  const DeviceLimits& device_;
};

std::string describe_outputs(const Kernel& kernel, const Variant& variant, const Arguments& arguments) {
  std::vector<std::string> outputs;
  for (size_t i = 0; i < arguments.count; ++i) {
    if (!arguments.is_omitted(i)) continue;
    outputs.push_back(formatted("{}={}{}", kernel.parameters[i].name, name_of(variant.arguments[i].dtype),
                                describe_axes(arguments.operands[i].shape, arguments.operands[i].rank)));
  }
  return joined(outputs);
}

}  // namespace

DryRun dry_run(const Kernel& kernel, std::span<const Variant* const> variants, const Callees& callees,
               std::span<const cw_arg> args, const DeviceLimits& device, int64_t sms, bool with_reasons) try {
  Arguments arguments(kernel, args, {});
  PlannedCall call(kernel, arguments, {sms, device.capability, device.max_shared});
  DrySink sink(device);
  DryRun run;
  for (const Variant* variant : variants) {
    std::optional<Error> reason;
    const Verdict verdict = with_reasons ? Verdict(reason) : Verdict();
    if (call.planner.plan(*variant, verdict) && fits_device(call.planner.geometry(), device, verdict)) {
      const auto refusal = is_operator(*variant) ? Expansion(callees, sink).take_steps(call) : std::nullopt;
      if (!refusal) return {variant, describe_outputs(kernel, *variant, arguments), run.reasons};
      reason = refusal->error;
      run.is_flawed |= refusal->is_flaw;
    }
    if (reason) run.reasons.push_back(reason->message);
  }
  return run;
} catch (const Error& error) {
  return {.reasons = {error.message}};
}

}  // namespace crosswarp::calls
