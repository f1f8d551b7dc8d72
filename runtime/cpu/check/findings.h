// What a checked launch has found. Two findings are the same if they are of one kind, and name the same argument and
// the same lines of source, however often those were unrolled or run. One thread at a time uses it.
#pragma once

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/cpu/ptx/program.h"

namespace crosswarp::cpu::check {

struct Finding {
  // kPointer is an access through a loaded pointer that leads nowhere. kFailure is whatever would end a plain launch.
  enum class Kind : uint8_t {
    kBounds,
    kWrap,
    kPointer,
    kAlignment,
    kPermission,
    kUnwritten,
    kRace,
    kBarrier,
    kCluster,
    kFailure
  };

  Kind kind;
  std::string argument;  // The parameter at fault, if there is one.
  std::string message;
  std::vector<std::vector<std::string>> places;  // That it names, each followed by the calls that it was inlined at.
};

const char* name_of(Finding::Kind kind);

// Thrown to end a launch that has nothing more to show.
struct Stop {};

class Findings {
 public:
  explicit Findings(const ptx::Program& program) : program_(program) {}

  // Whether these lines of the PTX have not been asked about before. It saves wording a finding again.
  bool is_new(Finding::Kind kind, int32_t line, int32_t other_line = 0) {
    return asked_.emplace(kind, line, other_line).second;
  }
  // What to call a line of the PTX. It becomes a place of the next finding.
  std::string place(int32_t line);
  // It keeps only as many as anyone would read.
  void add(Finding::Kind kind, std::string message, std::string argument = {});
  // For a finding after which the block cannot go on.
  [[noreturn]] void stop(Finding::Kind kind, std::string message, std::string argument = {});

  // Whether one of them names this line's source.
  bool names(int32_t line) const;

  std::vector<Finding> all;

 private:
  const ptx::Program& program_;
  std::set<std::tuple<Finding::Kind, int32_t, int32_t>> asked_;
  std::vector<std::vector<std::string>> places_;
};

}  // namespace crosswarp::cpu::check
