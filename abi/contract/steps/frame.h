// One operator's part of an Expansion: it walks the steps, makes their arguments, and follows what they have written.
#pragma once

#include "abi/contract/steps/expansion.h"
#include "abi/contract/steps/written.h"

namespace crosswarp {

class OperatorFrame {
 public:
  // The call's planner has accepted an operator. It refers to both.
  OperatorFrame(Expansion& expansion, const PlannedCall& call);

  std::optional<StepRefusal> run();

 private:
  // A parameter, or after those a temporary.
  struct Root {
    std::optional<Strided> whole;    // Nothing if it is absent, or is a temporary that has no memory now.
    std::optional<Written> written;  // Nothing if all of it has values.
    size_t last_use = 0;             // Of a temporary: it is dead once the walk is past this step.
    std::vector<size_t> twins;       // The parameters that are the very same view.
    std::vector<Strided> writes;     // Kept only if it has twins.
  };

  void add_parameter(size_t index);
  void find_last_uses();
  void walk(size_t begin, size_t end);
  void repeat(size_t at);
  void call(const OperatorStep& step);
  cw_arg pass(const StepArgument& argument, Strided& view, DLTensor& tensor);
  void begin_temporary(size_t index);
  void end_temporaries(size_t before);
  void check_read(const StepArgument& argument, const Strided& view);
  void check_outputs();
  int64_t value_of(NodeId node, std::string_view text) const;
  void run_program();
  StepPlace place_of(const OperatorStep& step) const;
  const std::string& name_of(size_t root) const;

  Expansion& expansion_;
  const PlannedCall& call_;
  const Variant& variant_;
  size_t count_;  // Of parameters.
  std::vector<Root> roots_;
  std::vector<Outcome> outcomes_;
  std::array<int64_t, kMaxCounters> counters_{};
  std::vector<const OperatorStep*> loops_;  // Those that the walk is in.
};

}  // namespace crosswarp
