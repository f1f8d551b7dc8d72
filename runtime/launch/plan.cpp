#include "runtime/launch/plan.h"

#include <ranges>

#include "abi/base/hash.h"
#include "runtime/launch/kernel_code.h"

namespace crosswarp {
namespace {

// A larger graph would take more of the GPU's memory than the bound on kept graphs allows for.
constexpr size_t kMaxLaunchesInGraph = 64;

// A node's attributes cannot be updated, and to fill globals takes a lock on the stream.
bool fits_a_graph(const PlannedLaunch& launch) {
  return launch.function == nullptr || (!runs_together(*launch.variant) && launch.variant->globals.empty());
}

}  // namespace

[[gnu::hot]] void PlannedLaunch::fill(const Relocation& relocation, Launch& launch) const {
  launch.geometry = geometry;
  launch.size = parameters.size();
  std::ranges::copy(parameters, launch.buffer.begin());
  for (const uint32_t offset : addresses) {
    uint64_t address = 0;
    std::memcpy(&address, &parameters[offset], sizeof address);
    launch.store(offset, sizeof address, relocation(address));
  }
  if (setup == nullptr) return;
  const auto relocate = [&](auto& from, auto& to, size_t count) {
    for (size_t i = 0; i < count; ++i) (to[i] = from[i]).address = relocation(from[i].address);
  };
  relocate(setup->cleared, launch.setup.cleared, variant->arguments.size());
  if (geometry.is_empty()) return;
  relocate(setup->scratch, launch.setup.scratch, variant->scratch.size());
  relocate(setup->tensor_maps, launch.setup.tensor_maps, variant->tensor_maps.size());
  for (size_t i = 0; i < variant->globals.size(); ++i) {
    Region& source = launch.setup.globals[i] = setup->globals[i];
    if (is_tensor(kernel->parameters[variant->globals[i].parameter])) source.address = relocation(source.address);
  }
}

void PlannedLaunch::add_places(Error& error) const {
  const Kernel* callee = kernel;
  for (const StepPlace& place : places | std::views::reverse) place.add_to(error, *std::exchange(callee, place.kernel));
}

void Plan::finish() {
  std::vector<const Effects*> effects;
  effects.reserve(launches.size());
  for (const PlannedLaunch& launch : launches) effects.push_back(&launch.effects);
  std::vector<std::vector<size_t>> after = schedule(effects);
  for (size_t i = 0; i < launches.size(); ++i) launches[i].after = std::move(after[i]);
  if (launches.size() < 2 || launches.size() > kMaxLaunchesInGraph || !std::ranges::all_of(launches, fits_a_graph))
    return;
  for (const PlannedLaunch& launch : launches) {
    topology.insert(topology.end(), {launch.cleared.bytes, launch.after.size()});
    topology.insert(topology.end(), launch.after.begin(), launch.after.end());
    const auto& [grid, block, cluster, shared] = launch.geometry;
    hash = mix(hash, reinterpret_cast<uint64_t>(launch.function));
    for (const int64_t word : {grid[0], grid[1], grid[2], volume(block), shared}) hash = mix(hash, word);
  }
  for (const uint64_t word : topology) hash = mix(hash, word);
}

}  // namespace crosswarp
