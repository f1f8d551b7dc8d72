// `crosswarp check`: runs each distinct PTX of each variant on the CPU device, checked, on calls that are made up from
// its contract, and shrinks the first that fails. It forks, so call it from a process that has one thread.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "abi/contract/calls/space.h"
#include "registry/package.h"
#include "runtime/check/verdicts.h"

namespace crosswarp::checking {

struct Request {
  std::string kernel;  // Empty: all of them.
  std::optional<size_t> variant;
  std::string target;  // Only the code that this GPU runs. Empty: that of all.
  // Kernels and targets that need not be run, or "all".
  std::vector<std::string> excuses;
  std::vector<calls::Setting> settings;
  // Applies `settings`, and the contract's own. They are contract text, which the runtime cannot read.
  void (*follow)(calls::Space&, std::span<const calls::Setting>) = nullptr;
  size_t cases = 50;  // Ordinary calls, of each PTX. There may be half as many more with bad values, and as many huge.
  uint64_t seed = 0;
  unsigned timeout = 60;  // Seconds, for one launch.
  bool compares = false;  // With a reference, which the process at the other end of standard input and output runs.
};

// What came of one variant.
struct Report {
  // The worst of its results'.
  Result::Status status() const;

  std::string kernel;
  size_t variant = 0;
  std::string title;            // "demo.rmsnorm, variant 1 (T=f16)"
  std::vector<Result> results;  // At least one. Those that say the same are merged.
};

struct Listener {
  // For each variant in turn, as soon as it is known.
  std::function<void(const Report&)> report;
  std::function<void(size_t done, size_t all)> progress;
};

// Throws before the first report if the request is wrong.
void check(const Package& package, const Request& request, const Listener& listener);

}  // namespace crosswarp::checking
