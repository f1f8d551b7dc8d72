#include "abi/contract/steps/expansion.h"

#include "abi/contract/binding/explain.h"
#include "abi/contract/binding/tuned_order.h"
#include "abi/contract/steps/frame.h"

namespace crosswarp {
namespace {

void place_outputs(PlannedCall& call) {
  for (uint64_t rest = call.arguments.omitted; rest != 0; rest &= rest - 1)
    call.arguments.views[std::countr_zero(rest)].address = zone_address(std::countr_zero(rest));
  if (call.arguments.omitted != 0) call.planner.take_addresses();
}

}  // namespace

std::string StepPlace::describe() const {
  const auto number = std::ranges::count(variant->steps.data(), step + 1, StepKind::Call, &OperatorStep::kind);
  const std::string values = counters.empty() ? "" : " (" + counters + ")";
  if (step->kind == StepKind::Call) return formatted("step {}{}, `{}`", number, values, step->text);
  return formatted("`{} {}`{}", step->kind == StepKind::If ? "if" : "for", step->text, values);
}

void StepPlace::add_to(Error& error, const Kernel& callee) const {
  const auto parameter = std::ranges::find(callee.parameters, error.argument, &Parameter::name);
  std::string subject;
  error.argument.clear();
  if (parameter != callee.parameters.end()) {
    const StepArgument& given = step->arguments[parameter - callee.parameters.begin()];
    if (given.kind != Passing::Omitted && given.text != parameter->name)
      subject = formatted(", where {} is {}", parameter->name, given.text);
    const bool is_own = given.kind == Passing::Tensor && given.index < kernel->parameters.size();
    if (is_own || std::ranges::count(kernel->parameters, given.text, &Parameter::name) > 0)
      error.argument = is_own ? kernel->parameters[given.index].name : given.text;
  }
  error.message = formatted("{}{}: {}", describe(), subject, error.message);
}

std::optional<StepRefusal> Expansion::expand(PlannedCall& call) {
  const std::vector<Variant>& variants = call.kernel.variants;
  std::optional<VariantIndex::Search> search;
  if (const VariantIndex* index = sink_.index_of(call.kernel)) search.emplace(*index, call.arguments);
  std::map<size_t, StepRefusal> by_steps;
  for (size_t i = search ? search->next() : 0; i < variants.size(); i = search ? search->next() : i + 1) {
    if (accepts(call, i)) {
      if (!call.kernel.tunings.empty() && takes_a_faster(call, i)) return std::nullopt;
      std::optional<StepRefusal> refusal = take(call);
      if (!refusal || !is_operator(variants[i])) return refusal;
      by_steps.emplace(i, std::move(*refusal));
    }
    if (search) search->learn(i, call.planner.outcomes());
  }
  return explain(call, by_steps);
}

// An operator's steps may still refuse.
bool Expansion::accepts(PlannedCall& call, size_t variant) {
  const Variant& wanted = call.kernel.variants[variant];
  return is_operator(wanted) ? call.planner.plan(wanted, Verdict())
                             : sink_.accepts(call.kernel, variant, call.planner, Verdict());
}

std::optional<StepRefusal> Expansion::take(PlannedCall& call) {
  std::optional<StepRefusal> refusal = is_operator(call.planner.variant()) ? take_steps(call) : add_launch(call);
  if (!refusal) sink_.note_choice(call.kernel, call.planner);
  return refusal;
}

// If not, the planner describes `first` again.
bool Expansion::takes_a_faster(PlannedCall& call, size_t first) {
  TunedOrder order(call.kernel, sink_.gpu(), first, call.planner.binding());
  while (const std::optional<size_t> variant = order.next()) {
    if (accepts(call, *variant) && !take(call)) return true;
  }
  accepts(call, first);
  return false;
}

std::optional<StepRefusal> Expansion::take_steps(PlannedCall& call) {
  place_outputs(call);
  const size_t size = sink_.size();
  const Arena arena = arena_;
  std::optional<StepRefusal> refusal = OperatorFrame(*this, call).run();
  if (refusal) {
    sink_.truncate(size);
    arena_ = arena;
  }
  return refusal;
}

std::optional<StepRefusal> Expansion::add_launch(PlannedCall& call) {
  if (++launches_ > kMaxLaunches)
    return StepRefusal{{Code::kLimit, formatted("one call may make at most {} launches", kMaxLaunches)}};
  place_outputs(call);
  const size_t count = call.launch.geometry.is_empty() ? 0 : call.planner.variant().scratch.size();
  const std::span scratch = std::span(call.launch.setup.scratch).first(count);
  try {
    for (Region& region : scratch) region.address = arena_.take(region.bytes, kScratchAlignment);
  } catch (Error& error) {
    return StepRefusal{std::move(error)};
  }
  sink_.add_launch(call.planner, call.launch, places_);
  for (const Region& region : scratch) arena_.give_back(region.address);
  return std::nullopt;
}

// It is a flaw if that is what each variant for these dtypes and ranks has found.
StepRefusal Expansion::explain(PlannedCall& call, std::map<size_t, StepRefusal>& by_steps) {
  std::vector<Error> reasons;
  std::vector<size_t> untyped;
  size_t flaws = 0;
  for (size_t i = 0; i < call.kernel.variants.size(); ++i) {
    const Variant& variant = call.kernel.variants[i];
    std::optional<Error> reason;
    if (is_operator(variant)) {
      call.planner.plan(variant, Verdict(reason));
    } else {
      sink_.accepts(call.kernel, i, call.planner, Verdict(reason));
    }
    const auto stepped = by_steps.find(i);
    if (stepped != by_steps.end()) reason = std::move(stepped->second.error);
    if (call.planner.outcomes() == nullptr) untyped.push_back(i);
    flaws +=
        (stepped != by_steps.end() ? stepped->second.is_flaw : call.planner.binding().has_clashing_sizes()) ? 1 : 0;
    reasons.push_back(reason.value_or(Error(Code::kUsage, "the arguments changed during the call")));
  }
  const size_t typed = reasons.size() - untyped.size();
  // The operator's caller did not choose a step's dtypes, and need not hear of the others.
  for (size_t i = 0; i < untyped.size() && typed > 0 && !places_.empty(); ++i) reasons[untyped[i]].message.clear();
  return {combine_reasons(call.kernel, reasons), typed > 0 && flaws == typed};
}

}  // namespace crosswarp
