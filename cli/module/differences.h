// The values that a dependency defines otherwise for the GPU than for the host, as it may where it cannot have the
// host's conditions: where it lacks `std`, or would use the host's CPU or system.
//
// Two functions of one name with different code are taken for two ways to one result. Constants are not, nor functions
// that differ only in their numbers, nor any code that stands in for a feature other than `std`. What a condition that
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
};

// Whether it would gain from having `conditions`: it tests one of those, and does not tell the GPU apart itself.
bool tests_without_naming_gpu(const std::vector<std::filesystem::path>& files, const Conditions::Lines& conditions);

class Differences {
 public:
  // Each comes after those that it depends on. `host` has no files if only the GPU's build has it. `withheld` are
  // the conditions of the host's features that the GPU lacks, but for `std` and its like.
  void add_dependency(const std::string& name, const Side& host, const Side& gpu, const Conditions::Lines& withheld);

  // The words of one of the user's files that may stand for such a value, or for something that uses one.
  std::vector<Doubt> doubts_in(const Tokens& tokens) const;

 private:
  void add_uses(const Tokens& tokens);

  Suspects names_;
};

}  // namespace crosswarp::hosting
