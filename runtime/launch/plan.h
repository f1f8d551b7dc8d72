// All the launches of one call of an operator, at imaginary addresses. It serves every call that has the same shapes,
// scalars and alignments, and is constant once made, so threads may share it. It refers to its package and its code.
#pragma once

#include <memory>
#include <vector>

#include "abi/contract/steps/expansion.h"
#include "runtime/launch/device.h"
#include "runtime/launch/schedule.h"

namespace crosswarp {

struct PlannedLaunch {
  // Gives the launch its real addresses.
  void fill(const Relocation& relocation, Launch& launch) const;
  // Rewords an error of its kernel's as the operator's.
  void add_places(Error& error) const;

  const Function* function = nullptr;  // Null if it only fills `cleared` with zeros.
  Region cleared{};
  const Kernel* kernel = nullptr;
  const Variant* variant = nullptr;
  Geometry geometry{};
  std::vector<std::byte> parameters;
  std::vector<uint32_t> addresses;  // Where those are among the parameters.
  std::unique_ptr<Setup> setup;     // If the variant needs one.
  Effects effects;
  std::vector<size_t> after;  // As a Step's.
  // On the CPU device, where a launch can fail as it runs.
  std::unique_ptr<Function> bound;
  std::vector<StepPlace> places;
};

struct Plan {
  // Sets the order of the launches, and the three members that describe it.
  void finish();

  struct Output {
    size_t parameter;
    std::vector<int64_t> shape;
    int64_t size;
    View view;
  };

  const Variant* variant = nullptr;
  std::vector<Output> outputs;  // Those that are omitted.
  std::vector<PlannedLaunch> launches;
  uint64_t arena_bytes = 0;  // With room to align it, given memory that is aligned as scratch is.
  uint64_t arena_alignment = 0;

  // Two plans with the same `topology` can take turns in one CUDA graph: it has the kinds of the launches, the sizes of
  // those that clear, and their order. It is empty if no graph can hold them.
  std::vector<uint64_t> topology;
  uint64_t hash = 0;  // Of that, and of the functions and their geometries.
};

inline void place_arena(const Plan& plan, uint64_t memory, Relocation& relocation) {
  relocation.place(kTemporariesZone, (memory + plan.arena_alignment - 1) & -plan.arena_alignment);
}

}  // namespace crosswarp
