// Runs on a GPU the one call that `crosswarp check FILE KERNEL SETTINGS --variant N --cases 1` makes, for a sanitizer
// to watch. Each tensor has an allocation of its own that ends with its last element, and an `out` starts unwritten.
//
//   replay FILE N KERNEL [SETTING...] [--seed=N] [KERNEL ...]...
#include <crosswarp/crosswarp.hpp>
#include <iostream>
#include <map>

#include "abi/contract/calls/generator.h"
#include "benchmarks/bare_launch.h"
#include "frontends/contract/check_settings.h"
#include "runtime/check/buffer.h"
#include "runtime/check/runner.h"
#include "runtime/cpu/cpu.h"

namespace {

using namespace crosswarp;
using namespace crosswarp::calls;
using namespace crosswarp::checking;

void launch(const Package& package, const Space& space, const Case& call, uint64_t seed, bool is_huge) {
  const Kernel& kernel = space.kernel;
  std::vector<uint64_t> addresses(call.arguments.size());
  std::map<CUdeviceptr, size_t> outputs;
  std::vector<CUdeviceptr> allocations;
  for (size_t i = 0; i < addresses.size(); ++i) {
    const Given& given = call.arguments[i];
    if (!given.present || given.same_as || given.size() == 0) continue;
    const Buffer buffer(kernel, space.variant, i, given, seed, is_huge);
    CUdeviceptr& memory = allocations.emplace_back();
    ::check(cuMemAlloc(&memory, buffer.bytes().size()));
    addresses[i] = memory + buffer.first();
    if (buffer.is_reserved()) {
      ::check(cuMemsetD8(memory, 0, buffer.bytes().size()));
    } else if (kernel.parameters[i].mode == Mode::Out) {
      outputs[addresses[i]] = buffer.elements().size();
    } else {
      ::check(cuMemcpyHtoD(memory, buffer.bytes().data(), buffer.bytes().size()));
    }
  }
  const std::string bytes = package_of_variant(package, space);
  const Passed passed(kernel, space.variant, call, addresses, cw::cuda());
  cw::LaunchOptions options;
  options.flags = CW_LAUNCH_BLOCKING;
  cw::throw_if_error(cw_launch(cw::Package::open_memory(bytes.data(), bytes.size())[kernel.name].get(),
                               passed.args().data(), passed.args().size(), &options));
  // This is where initcheck sees an element that was left unwritten. No planted fault has a strided output.
  for (const auto& [address, size] : outputs) ::check(cuMemcpyDtoH(std::string(size, '\0').data(), address, size));
  for (const CUdeviceptr memory : allocations) ::check(cuMemFree(memory));
}

void replay(std::span<char*> words) {
  const Package package = Package::read(words[0]);
  CUdevice device = 0;
  CUcontext context = nullptr;
  ::check(cuInit(0));
  ::check(cuDeviceGet(&device, 0));
  ::check(cuDevicePrimaryCtxRetain(&context, device));
  ::check(cuCtxSetCurrent(context));
  for (size_t next = 2; next < words.size();) {
    const auto& kernels = package.manifest().kernels;
    const Kernel& kernel = kernels.at(std::ranges::find(kernels, words[next++], &Kernel::name) - kernels.begin());
    std::vector<Setting> settings;
    uint64_t seed = 0;
    for (; next < words.size() && std::strchr(words[next], '=') != nullptr; ++next) {
      char* equals = std::strchr(words[next], '=');
      settings.emplace_back(std::string(words[next], equals), equals + 1);
      if (settings.back().first == "--seed") seed = std::stoull(settings.back().second);
    }
    Space space(kernel, kernel.variants.at(std::stoul(words[1])), {}, cpu::device().limits(), Purpose::kRun);
    follow_settings(space, settings);
    Generator generator(space, {}, 0);
    launch(package, space, space.realize(generator.next().value()), seed, !generator.obstacle().empty());
  }
  std::cout << "finished\n";
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 4) throw std::runtime_error("usage: replay FILE N KERNEL [SETTING...]");
    replay(std::span(argv, argc).subspan(1));
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
