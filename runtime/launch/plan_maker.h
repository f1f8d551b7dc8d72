// Receives an Expansion's launches, for one device, and puts them in a Plan. It serves one call, on one thread.
#pragma once

#include "runtime/launch/operator_plans.h"

namespace crosswarp {

class PlanMaker final : public LaunchSink {
 public:
  // It refers to all three.
  PlanMaker(const OperatorPlans& plans, const Site& site, Plan& plan)
      : plans_(plans), site_(site), launches_(plan.launches) {}

  bool accepts(const Kernel& kernel, size_t variant, Planner& planner, Verdict verdict) override {
    return plans_.code_of(kernel).accepts(variant, planner, site_, verdict, function_);
  }
  const VariantIndex* index_of(const Kernel& kernel) override { return &plans_.code_of(kernel).index(); }
  std::string_view gpu() const override { return site_.limits.model; }
  void add_launch(const Planner& planner, Launch& launch, std::span<const StepPlace> places) override;
  void add_clear(Region region) override;
  size_t size() const override { return launches_.size(); }
  void truncate(size_t size) override { launches_.resize(size); }

  // Two `atomic` tensors of the operator may overlap, which their zones do not show.
  void order_shared_writes(const Kernel& kernel);

 private:
  void take_out_clears(const Variant& variant, Launch& launch);

  const OperatorPlans& plans_;
  const Site& site_;
  std::vector<PlannedLaunch>& launches_;
  const Function* function_ = nullptr;  // Of the variant that was accepted last.
};

}  // namespace crosswarp
