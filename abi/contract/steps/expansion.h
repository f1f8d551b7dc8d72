// Turns one call of an operator into the launches that it stands for, and holds each to its callee's contract.
//
// It touches no memory and no device, so a launch, the checker and the comparison of releases all use it. One Expansion
// serves one call, on one thread. docs/design/operators.md explains the design.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "abi/contract/binding/planner.h"
#include "abi/contract/binding/variant_index.h"
#include "abi/contract/steps/arena.h"
#include "abi/contract/steps/callees.h"

namespace crosswarp {

// A step that is being taken.
struct StepPlace {
  const Kernel* kernel;
  const Variant* variant;
  const OperatorStep* step;
  std::string counters;  // "i = 2"

  // "step 2 (i = 2), `sum(x, 0, y=y)`"
  std::string describe() const;
  // Rewords an error of the callee's as the operator's.
  void add_to(Error& error, const Kernel& callee) const;
};

struct StepRefusal {
  Error error;
  // The operator contradicts itself: its signature takes the call, but the sizes of its steps do not agree, or they
  // leave something unwritten. Any other refusal is a limit of a callee's that the signature does not repeat.
  bool is_flaw = false;
};

// What receives the launches.
class LaunchSink {
 public:
  virtual ~LaunchSink() = default;

  // Plans a variant that has code, and says whether it can run.
  virtual bool accepts(const Kernel& kernel, size_t variant, Planner& planner, Verdict verdict) = 0;
  virtual const VariantIndex* index_of(const Kernel& /*kernel*/) { return nullptr; }
  // The model of GPU whose timings choose among variants.
  virtual std::string_view gpu() const { return {}; }
  // Of each call, once it has been expanded.
  virtual void note_choice(const Kernel& /*kernel*/, const Planner& /*planner*/) {}
  // Of the variant that was accepted last. Its scratch has addresses. `places` are outermost first.
  virtual void add_launch(const Planner& /*planner*/, Launch& /*launch*/, std::span<const StepPlace> /*places*/) {}
  virtual void add_clear(Region /*region*/) {}
  // For taking back those of an overload that has refused.
  virtual size_t size() const { return 0; }
  virtual void truncate(size_t /*size*/) {}
};

// One call of one kernel, while it is planned. It is too large for a stack that recurses.
struct PlannedCall {
  PlannedCall(const Kernel& kernel, Arguments& arguments, const Surroundings& around)
      : kernel(kernel), arguments(arguments), planner(kernel, arguments, around, launch) {}

  const Kernel& kernel;
  Arguments& arguments;
  Launch launch;
  Planner planner;
};

class Expansion {
 public:
  // How many runs of strided views it follows exactly: see written.h.
  static constexpr size_t kUsualEffort = 512;
  static constexpr size_t kCheckedEffort = size_t{1} << 22;

  // It refers to the callees and the sink.
  Expansion(const Callees& callees, LaunchSink& sink, size_t effort = kUsualEffort)
      : callees_(callees), sink_(sink), effort_(effort) {}

  // Expands the first variant that takes the call, which the planner then describes. An omitted output is put in its
  // parameter's zone.
  std::optional<StepRefusal> expand(PlannedCall& call);

  // The same, for an operator that the planner has accepted.
  std::optional<StepRefusal> take_steps(PlannedCall& call);

  const Arena& arena() const { return arena_; }

 private:
  friend class OperatorFrame;

  bool accepts(PlannedCall& call, size_t variant);
  std::optional<StepRefusal> take(PlannedCall& call);
  bool takes_a_faster(PlannedCall& call, size_t first);
  std::optional<StepRefusal> add_launch(PlannedCall& call);
  StepRefusal explain(PlannedCall& call, std::map<size_t, StepRefusal>& by_steps);

  const Callees& callees_;
  LaunchSink& sink_;
  size_t effort_;
  Arena arena_;
  std::vector<StepPlace> places_;
  size_t launches_ = 0;  // These two count what was taken back too, and so bound the time.
  size_t steps_taken_ = 0;
};

}  // namespace crosswarp
