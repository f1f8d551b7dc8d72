#include "runtime/tune/trial.h"

#include <chrono>

namespace crosswarp::tuning {

constexpr size_t kCallsInGraph = 16;

Contender::Contender(std::shared_ptr<const Package> package, const Kernel& kernel, std::span<const cw_arg> args,
                     DLDevice device)
    : Contender(std::make_shared<Call>(std::make_shared<Launcher>(std::move(package), kernel.name), args,
                                       cw_launch_options{.struct_size = sizeof(cw_launch_options), .device = device})) {
}

Contender::Contender(const std::shared_ptr<const Call>& call) : one_({call}), many_(std::vector(kCallsInGraph, call)) {}

double Contender::time(size_t count) const {
  const size_t each = count < kCallsInGraph ? 1 : kCallsInGraph;
  const size_t launches = count / each;
  const auto start = std::chrono::steady_clock::now();
  for (size_t i = 1; i <= launches; ++i) (each == 1 ? one_ : many_).launch({.blocking = i == launches});
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
         static_cast<double>(launches * each);
}

Trial::Trial(const calls::Space& space, const calls::Case& call, DLDevice device) {
  std::vector<uint64_t> addresses(call.arguments.size());
  for (size_t i = 0; i < addresses.size(); ++i) {
    const calls::Given& given = call.arguments[i];
    if (given.present && is_written(space.kernel.parameters[i].mode)) written_.push_back(given.same_as.value_or(i));
    if (!given.present || given.same_as) continue;
    const checking::Buffer& buffer = buffers_.try_emplace(i, space.kernel, space.variant, i, given, 0).first->second;
    const std::span<const char> bytes = buffer.bytes();
    cw::Tensor& memory = memory_.emplace(i, cw::Tensor::allocate<uint8_t>({std::ssize(bytes)}, device)).first->second;
    memory.copy_from_host(bytes.data(), bytes.size());
    addresses[i] = reinterpret_cast<uint64_t>(memory.view().data) + buffer.first();
  }
  passed_ = std::make_unique<calls::Passed>(space.kernel, space.variant, call, addresses, device);
}

std::map<size_t, std::string> Trial::results_of(const Contender& contender) {
  std::map<size_t, std::string> results;
  for (const size_t i : written_) {
    const std::span<const char> bytes = buffers_.at(i).bytes();
    memory_.at(i).copy_from_host(bytes.data(), bytes.size());
    results[i].resize(bytes.size());
  }
  contender.time(1);
  for (auto& [i, bytes] : results) memory_.at(i).copy_to_host(bytes.data(), bytes.size());
  return results;
}

}  // namespace crosswarp::tuning
