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
  if (std::exchange(prepared_.lacks_arena, false)) {
    const std::array size{static_cast<int64_t>(prepared_.plan->arena_bytes)};
    launcher_->with_context(
        [&] { arena_.emplace(Tensor::allocate(prepared_.device->place(), info(DType::U8).dlpack, size)); });
    place_arena(*prepared_.plan, reinterpret_cast<uint64_t>(arena_.value().view().data), prepared_.relocation);
    uses_.push_back(arena_.value().use(true));
  }
  join_.assign(ordering_.join.begin(), ordering_.join.end());
  ordering_.join = join_;
  ordering_.uses = uses_;
}

void Call::check_writable() const {
  for (size_t i = 0; i < held_.size(); ++i) {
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
    for (const PlannedLaunch& planned :
         call.plan != nullptr ? std::span(call.plan->launches) : std::span<const PlannedLaunch>()) {
      steps.push_back(add_piece(planned, call.relocation));
      effects.push_back(&pieces_.back().effects);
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

Step Graph::add_piece(const PlannedLaunch& planned, const Relocation& relocation) {
  Piece& piece = pieces_.emplace_back(Piece{.effects = planned.effects});
  for (Touch& touch : piece.effects.touches) touch.view.address = relocation(touch.view.address);
  if (planned.function == nullptr) return {.cleared = {relocation(planned.cleared.address), planned.cleared.bytes}};
  piece.launch = std::make_unique_for_overwrite<Launch>();
  planned.fill(relocation, *piece.launch);
  piece.function = planned.function->relocated(relocation);
  return {piece.function != nullptr ? piece.function.get() : planned.function, piece.launch.get()};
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
