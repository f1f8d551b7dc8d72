// What a check finds, as plain values, and as the messages that carry them between its processes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "abi/contract/calls/space.h"
#include "runtime/check/channel.h"

namespace crosswarp::checking {

struct Finding {
  // Whether the two are one fault, on whichever threads and elements they show it.
  bool is_like(const Finding& other) const;

  std::string kind;
  std::string argument;
  std::string message;
  std::vector<std::vector<std::string>> places;  // Each is followed by the calls that it was inlined at.
};

// Of one launch.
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
  std::vector<Finding> findings = {};  // At least one, if it is past kCannotRun.
};

// Of one PTX of a variant, or of several.
struct Result {
  enum class Status : uint8_t { kExcused, kPassed, kNotRun, kFailed };

  Status status = Status::kNotRun;
  std::vector<std::string> targets;  // That the PTX is for. A launch that stands for the first runs it.
  std::string gpu;                   // The target to repeat it with, if the variant has other code too.
  size_t cases = 0;
  size_t filled_cases = 0;
  size_t huge_cases = 0;
  std::string text;  // The failure, or why it was not run, or a remark on its cases.
  // Of a failure.
  std::vector<Finding> findings;
  std::string call;
  std::string advice;
  std::string argument;
  std::vector<calls::Setting> settings;
  uint64_t seed = 0;  // Of its values.
};

Message message_of(const Ending& ending);
Ending ending_in(const Message& message);
// These two leave out the targets.
Message message_of(const Result& result);
Result result_in(const Message& message);

}  // namespace crosswarp::checking
