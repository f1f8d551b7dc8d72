// `crosswarp tune`: times the variants that could serve each of some calls, checks that they agree, and records their
// order for this model of GPU.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "abi/contract/calls/space.h"
#include "registry/package.h"

namespace crosswarp::tuning {

struct Request {
  std::string kernel;                              // Empty: all that have something to tune.
  std::vector<std::vector<calls::Setting>> sizes;  // The settings of each call.
  // Applies settings, and the contract's own. They are contract text, which the runtime cannot read.
  void (*follow)(calls::Space&, std::span<const calls::Setting>) = nullptr;
  DLDevice device{};
};

// One choice that has been made.
struct Report {
  const Kernel* caller;
  const Kernel* kernel;
  const Tuning* tuning;
  Timing timing;
  double untuned_microseconds;  // Of the first in written order. Both times are those of the caller's whole call.
};

struct Observer {
  std::function<void(double fraction, const std::string& doing)> progress;
  std::function<void(const Report&)> report;
};

// The package's manifest with what has been measured. That replaces older timings of the same sizes on this model of
// GPU, and all others are kept.
Manifest tune(Package package, const Request& request, const Observer& observer);

}  // namespace crosswarp::tuning
