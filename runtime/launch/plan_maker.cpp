#include "runtime/launch/plan_maker.h"

#include "runtime/cpu/cpu.h"

namespace crosswarp {

void PlanMaker::add_launch(const Planner& planner, Launch& launch, std::span<const StepPlace> places) {
  if (function_ == nullptr) return;
  const Accepted call = planner.accepted();
  const Variant& variant = call.variant;
  const bool runs = !launch.geometry.is_empty();
  Effects effects = effects_of(call.kernel, variant, call.arguments,
                               std::span(launch.setup.scratch).first(runs ? variant.scratch.size() : 0));
  const bool on_cpu = site_.device.place().device_type == kDLCPU;
  if (!on_cpu && planner.has_setup()) take_out_clears(variant, launch);
  if (!on_cpu && !runs) return;
  if (runs) launch.store_scratch(variant);

  PlannedLaunch& planned =
      launches_.emplace_back(PlannedLaunch{.function = function_,
                                           .kernel = &call.kernel,
                                           .variant = &variant,
                                           .geometry = launch.geometry,
                                           .parameters = {launch.parameters().begin(), launch.parameters().end()},
                                           .effects = std::move(effects)});
  for (const Field& field : variant.fields) {
    if (field.source == Source::Address || field.source == Source::Scratch) planned.addresses.push_back(field.offset);
  }
  if (planner.has_setup()) planned.setup = std::make_unique<Setup>(launch.setup);
  if (!on_cpu) return;
  planned.bound = cpu::bind_memory(function_, call);
  planned.function = planned.bound.get();
  planned.places.assign(places.begin(), places.end());
}

// On a GPU each becomes a launch of its own, and so a node of the plan's graph.
void PlanMaker::take_out_clears(const Variant& variant, Launch& launch) {
  for (Region& output : std::span(launch.setup.cleared).first(variant.arguments.size()))
    add_clear(std::exchange(output, {}));
  for (size_t i = 0; !launch.geometry.is_empty() && i < variant.scratch.size(); ++i) {
    Region& scratch = launch.setup.scratch[i];
    if (variant.scratch[i].zeroed) add_clear({scratch.address, std::exchange(scratch.bytes, 0)});
  }
}

void PlanMaker::add_clear(Region region) {
  if (region.bytes > 0) launches_.push_back({.cleared = region, .effects = {false, {touch_of(region)}}});
}

void PlanMaker::order_shared_writes(const Kernel& kernel) {
  if (std::ranges::count(kernel.parameters, Mode::Atomic, &Parameter::mode) < 2) return;
  for (PlannedLaunch& launch : launches_) launch.effects.keeps_place = true;
}

}  // namespace crosswarp
