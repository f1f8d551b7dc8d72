// Runs cases on the CPU device, checked, in a process of their own: a kernel may crash, or never end.
// The child is forked at the first case, and again after one that ended it. One thread uses a Runner.
#pragma once

#include <optional>
#include <string>

#include "runtime/check/check.h"
#include "runtime/check/process.h"

namespace crosswarp::checking {

// The package with nothing in it but this variant and its callees, so that no other can take its calls.
std::string package_of_variant(const Package& package, const calls::Space& space);

enum class Trial : char {
  kOrdinary,
  kFilled,  // Its values are bad, so its results are not compared with a reference.
  kHuge,    // Only a few of its blocks are run.
};

// It refers to its space and its request. The device stands for the GPU of the space's limits.
class Runner {
 public:
  Runner(const Package& package, const calls::Space& space, const Request& request)
      : bytes_(package_of_variant(package, space)), space_(space), request_(request) {}

  // `seed` chooses the tensors' values.
  Ending run(const calls::Point& point, uint64_t seed, Trial trial);

 private:
  Ending ask(const Message& question);

  std::string bytes_;
  const calls::Space& space_;
  const Request& request_;
  std::optional<Child> child_;
};

}  // namespace crosswarp::checking
