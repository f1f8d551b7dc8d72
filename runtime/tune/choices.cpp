#include "runtime/tune/choices.h"

#include "abi/contract/binding/tuned_order.h"
#include "abi/contract/tunings.h"

namespace crosswarp::tuning {

std::vector<Choice> ChoiceFinder::find(const Kernel& kernel, std::span<const cw_arg> args) {
  choices_.clear();
  Arguments arguments(kernel, args, {});
  const auto call = std::make_unique<PlannedCall>(kernel, arguments, site_.limits.surroundings());
  if (std::optional<StepRefusal> refusal = Expansion(kernels_, *this).expand(*call)) throw std::move(refusal->error);
  return std::move(choices_);
}

bool ChoiceFinder::accepts(const Kernel& kernel, size_t variant, Planner& planner, Verdict verdict) {
  const Function* function = nullptr;
  return code_.try_emplace(&kernel, package_, kernel).first->second.accepts(variant, planner, site_, verdict, function);
}

void ChoiceFinder::note_choice(const Kernel& kernel, const Planner& planner) {
  const auto variant = static_cast<size_t>(&planner.variant() - kernel.variants.data());
  Choice choice{&kernel, variant, tuning_around(kernel, variant)};
  if (choice.group.variants.size() == 1 || planner.geometry().is_empty()) return;
  choice.group.gpu = gpu();
  choice.sizes.resize(choice.group.measures.size());
  measure_call(choice.group, planner.binding(), choice.sizes.data());
  choices_.push_back(std::move(choice));
}

}  // namespace crosswarp::tuning
