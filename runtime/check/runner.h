// Runs cases on the CPU device, checked, in a process of their own: a kernel may crash, or never end.
// The child is forked at the first case, and again after one that ended it. One thread uses a Runner.
#pragma once

#include <sys/types.h>

#include <string>

#include "runtime/check/check.h"

namespace crosswarp::checking {

struct Ending {
  enum class Kind : char {
    kPassed,
    kRefused,    // This call is past a limit that only the loaded code knows.
    kCannotRun,  // No call will do.
    kFaulted,
    kFlawed,    // An operator's steps refused it: see StepRefusal.
    kDiffered,  // From the reference.
    kCrashed,
    kTimedOut,
  };

  Kind kind = Kind::kPassed;
  std::string argument;
  std::string message;
};

// The package with nothing in it but this variant and its callees, so that no other can take its calls.
std::string package_of_variant(const Package& package, const calls::Space& space);

// It refers to its space and its request.
class Runner {
 public:
  Runner(const Package& package, const calls::Space& space, const Request& request)
      : bytes_(package_of_variant(package, space)), space_(space), request_(request) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() { stop(); }

  // `seed` chooses the tensors' values.
  Ending run(const calls::Point& point, uint64_t seed);

 private:
  void start();
  int stop();

  std::string bytes_;
  const calls::Space& space_;
  const Request& request_;
  pid_t child_ = 0;
  int socket_ = -1;
};

}  // namespace crosswarp::checking
