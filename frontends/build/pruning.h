// Leaves out of each module what no contract calls, so that a package ships no code by accident.
#pragma once

#include <span>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp {

// A module of PTX, and the entries that point to it.
struct SharedModule {
  std::shared_ptr<Module> module;
  std::vector<CompiledEntry*> entries;
  std::set<Target> wanted;                    // What it was asked for as.
  std::set<std::string, std::less<>> filled;  // Variables, by their C++ or PTX names.
};

// Gives each entry a module with its request's options for ptxas. Entries go on sharing a module, unless their requests
// differ in those options or in whether PTX ships.
std::vector<SharedModule> group_by_module(std::span<const Request> requests,
                                          std::span<std::vector<CompiledEntry>> compiled);

// Keeps what its entries reach.
void prune(SharedModule& shared);

}  // namespace crosswarp
