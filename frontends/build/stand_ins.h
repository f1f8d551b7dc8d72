// Finds the default targets whose code stops where a later GPU's does work. CuTe's atoms, CUTLASS and many hand-written
// kernels compile what a target lacks to a failed assertion or a trap, so its launch would fault.
//
// A stop is no such stand-in merely for being there, or for being in the code of later GPUs alone: both are ordinary
// checks. It is one if the oldest target has it and a later one does not.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp {

class StandIns {
 public:
  // An instruction that ends the kernel with an error, and the line of source that it came from.
  struct Stop {
    std::string_view what;  // "a trap"
    std::string place;      // Empty where the compiler merged several lines.

    auto operator<=>(const Stop&) const = default;
  };
  using Stops = std::set<Stop>;

  // Gives an obstacle to each of one request's entries that has a stand-in, and returns those. `probe` compiles for
  // further targets, and is called only if the code has a breakpoint, which no ordinary check does.
  Stops find(std::span<CompiledEntry> entries, const std::function<std::vector<CompiledEntry>()>& probe);
  // The same for stand-ins that are already known.
  void drop(std::span<CompiledEntry> entries, const Stops& stand_ins);

 private:
  const Stops& stops_of(const CompiledEntry& entry);

  std::map<std::shared_ptr<const Module>, std::map<std::string, Stops>> by_entry_;
};

}  // namespace crosswarp
