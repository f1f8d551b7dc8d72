// The values that a dependency defines otherwise for the GPU than for the host, as it may where it cannot have the
// host's conditions: where it lacks `std`, or would use the host's CPU or system.
//
// Two functions of one name with different code are taken for two ways to one result. Constants are not, nor functions
// that differ only in their numbers, nor any code that depends on a feature other than `std`. What a condition that
// names the GPU chooses is meant to differ.
#pragma once

#include <filesystem>
#include <vector>

#include "cli/module/conditions.h"

namespace crosswarp::hosting {

// One build of a dependency.
struct Side {
  std::vector<std::filesystem::path> files;
  Conditions::Lines conditions;
  std::map<std::string, std::string> variables;  // What its script gives `env!`. OUT_DIR stands for what it includes.
};

// Whether the GPU's build may try the host's conditions. It may not if the crate tells the GPU apart itself, or if
// those would have it call a foreign function, which is an error only once it is linked.
bool may_take_conditions(const Side& host, const Conditions::Lines& on_gpu);

class Differences {
 public:
  // Each comes after those that it depends on. `host` has no files if only the GPU's build has it. `withheld` are the
  // conditions of the host's features that the GPU lacks, but for `std` and its like.
  void add_dependency(const std::string& name, const Side& host, const Side& gpu, const Conditions::Lines& withheld);

  // The words of one of the user's files that may stand for such a value, or for something that uses one.
  std::vector<Doubt> doubts_in(const Tokens& tokens) const;

 private:
  Suspects public_names_;
};

}  // namespace crosswarp::hosting
