// One made-up call, with its tensors on a device, on which variants are run and timed. One thread uses it.
#pragma once

#include <crosswarp/crosswarp.hpp>
#include <map>
#include <memory>

#include "abi/contract/calls/space.h"
#include "runtime/check/buffer.h"
#include "runtime/launch/call.h"

namespace crosswarp::tuning {

// The call, as it would be launched by the package's tunings at the time that this was made.
class Contender {
 public:
  Contender(std::shared_ptr<const Package> package, const Kernel& kernel, std::span<const cw_arg> args,
            DLDevice device);

  // Microseconds for each of about `count` launches in a row.
  double time(size_t count) const;

 private:
  explicit Contender(const std::shared_ptr<const Call>& call);

  Graph one_;
  Graph many_;  // Launched one by one, all short kernels would take as long as the host does.
};

// It refers to `call`.
class Trial {
 public:
  Trial(const calls::Space& space, const calls::Case& call, DLDevice device);

  std::span<const cw_arg> args() const { return passed_->args(); }

  // Launches once, from the first values, and gives the bytes of each written tensor by its index.
  std::map<size_t, std::string> results_of(const Contender& contender);

 private:
  std::map<size_t, checking::Buffer> buffers_;
  std::map<size_t, cw::Tensor> memory_;
  std::vector<size_t> written_;
  std::unique_ptr<calls::Passed> passed_;
};

}  // namespace crosswarp::tuning
