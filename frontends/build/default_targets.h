// What a build does about a target that a source cannot serve. A written one is an error. A default one is left out
// with a note, and other targets are tried for the GPUs that would then have no code.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp {

// Gathers one note for each target, however many kernels lack it.
class DroppedTargets {
 public:
  void add(const std::string& kernel, Target target, const std::string& reason);
  std::vector<std::string> notes(const std::string& source) const;

 private:
  struct Dropped {
    std::set<std::string> kernels;
    std::string first_reason;
  };

  std::map<Target, Dropped> dropped_;
};

// Whether another target may do better. If nothing compiled, the source has a mistake, unless ptxas asks for one.
bool gives_hope(std::span<const CompiledEntry> entries);

// Further targets to try for a request whose own gave `entries`. Ascending.
std::vector<Target> targets_for_gaps(const Request& request, std::span<const CompiledEntry> entries);

// Adds those of `more`, one for each of `targets`, that did compile.
void fill_gaps(Request& request, std::vector<CompiledEntry>& entries, std::span<const Target> targets,
               std::span<const CompiledEntry> more);

// Throws a BuildError if a written target has an obstacle or narrower code than it names, or if no target has code.
void check_targets(const Request& request, std::span<const CompiledEntry> entries, DroppedTargets& dropped);

}  // namespace crosswarp
