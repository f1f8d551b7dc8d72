// Runs a launch checked, and gives what was found. Any thread may call these. They throw only what is no finding: a
// SIGINT, a lack of memory or a limit of the checker's.
#pragma once

#include "runtime/cpu/check/checker.h"

namespace crosswarp::cpu::check {

std::vector<Finding> run_whole(const Subject& subject);

// For a huge call: runs a few of its clusters, each for a limited number of steps. See Manner::sample.
std::vector<Finding> run_samples(const Subject& subject, bool trusts_values);

}  // namespace crosswarp::cpu::check
