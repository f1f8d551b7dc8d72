#include "runtime/launch/call.h"

#include <map>

#include "runtime/launch/host_turn.h"

namespace crosswarp {

Call::Call(std::shared_ptr<const Launcher> launcher, std::span<const cw_arg> args, const cw_launch_options& options)
    : launcher_(std::move(launcher)), ordering_(ordering_of(options)) {
  launcher_->prepare(args, options, prepared_, effects_);
  for (uint64_t rest = prepared_.owned; rest != 0; rest &= rest - 1) {
    const size_t index = std::countr_zero(rest);
    const Held& held = held_.emplace_back(prepared_.owners[index]->tensor, index);
    uses_.push_back(held.tensor.use(is_written(launcher_->kernel().parameters[index].mode)));
  }
  join_.assign(ordering_.join.begin(), ordering_.join.end());
  ordering_.join = join_;
  ordering_.uses = uses_;
}

void Call::check_writable() const {
  for (size_t i = 0; i < uses_.size(); ++i) {
    if (uses_[i].writes && !held_[i].tensor.is_writable()) launcher_->refuse_read_only(held_[i].parameter);
  }
}

void Call::launch() const {
  check_writable();
  if (prepared_.limits != nullptr) launcher_->check_context(prepared_, ordering_.stream);
  in_host_turn(uses_, [&] { launcher_->launch(prepared_, ordering_); });
}

Graph::Graph(std::vector<std::shared_ptr<const Call>> calls) : calls_(std::move(calls)) {
  std::vector<Step> steps;
  std::vector<const Effects*> effects;
  std::map<std::pair<const void*, const void*>, size_t> places;
  for (size_t i = 0; i < calls_.size(); ++i) {
    const PreparedCall& call = calls_[i]->prepared_;
    if (const Device* first = calls_[0]->prepared_.device; call.device != first) {
      fail(Code::kContract, "call {} ({}) is on {}, but call 0 is on {}", i, calls_[i]->launcher_->kernel().name,
           describe(call.device->place()), describe(first->place()));
    }
    if (call.limits != nullptr) context_bound_.push_back(calls_[i].get());
    if (call.function != nullptr) {
      steps.push_back({call.function, &call.launch});
      effects.push_back(&calls_[i]->effects_);
    }
    for (const Use& use : calls_[i]->uses_) {
      const auto [place, is_new] = places.try_emplace({use.history, use.part->get()}, uses_.size());
      if (is_new) uses_.push_back(use);
      uses_[place->second].writes |= use.writes;
    }
  }
  std::vector<std::vector<size_t>> after = schedule(effects);
  for (size_t i = 0; i < steps.size(); ++i) steps[i].after = std::move(after[i]);
  if (!steps.empty()) sequence_ = calls_[0]->prepared_.device->record(std::move(steps));
}

void Graph::launch(Ordering ordering) const {
  for (size_t i = 0; !uses_.empty() && i < calls_.size(); ++i) calls_[i]->check_writable();
  if (ordering.checked && !calls_.empty()) require_cpu_for_checking(*calls_[0]->prepared_.device);
  if (!context_bound_.empty()) {
    const DeviceLimits& limits = calls_[0]->prepared_.device->limits_on(ordering.stream);
    for (const Call* call : context_bound_) {
      if (call->prepared_.limits != &limits) call->launcher_->check_context(call->prepared_, ordering.stream);
    }
  }
  ordering.uses = uses_;
  if (sequence_ != nullptr) in_host_turn(uses_, [&] { sequence_->launch(ordering); });
}

}  // namespace crosswarp
