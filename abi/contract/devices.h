// Which of a kernel's variants have code for a device, going by the manifest alone.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "abi/base/target.h"
#include "abi/contract/steps/callees.h"

namespace crosswarp {

inline constexpr int kCpuDevice = 0;  // In place of a capability.
inline constexpr int kAnyDriver = 1000;

// Those of today's GPUs, and any that an image names.
std::set<int> capabilities_for(const Manifest& manifest);

// The variant's PTX, in the order in which the CPU device tries it: what an sm_80 GPU would take, and then that for
// later GPUs. The latter is left out if another variant has the same contract and row for an earlier target.
std::vector<uint32_t> cpu_images(const Manifest& manifest, const Kernel& kernel, const Variant& variant);

// The PTX of the code that a GPU would run, if the variant has any.
std::optional<uint32_t> ptx_for(const Manifest& manifest, const Variant& variant, int capability);

// For one device and driver. An operator has code if each of its callees has. It refers to its arguments.
class DeviceCode {
 public:
  DeviceCode(const Manifest& manifest, const Callees& callees, Platform platform)
      : manifest_(manifest), callees_(callees), platform_(platform) {}

  std::vector<const Variant*> variants_of(const Kernel& kernel);
  // Whether it has code for each row of each contract, and so have its callees.
  bool is_whole(const Kernel& kernel);

 private:
  bool can_call(const std::string& name);

  const Manifest& manifest_;
  const Callees& callees_;
  Platform platform_;
  std::map<std::string, bool> can_call_;
  std::map<std::string, bool> is_whole_;
};

// A run of GPUs that a kernel serves alike.
struct Served {
  int first = 0;  // Capabilities. The last may be kLaterGpus.
  int last = 0;
  int cuda = 0;  // The oldest whose driver will do.
  bool is_whole = true;
};

std::vector<Served> gpus_served(const Manifest& manifest, const Callees& all, const Kernel& kernel);

// "sm_80 to sm_89, with a driver for CUDA 12.0 or later"
std::string describe(const Served& served);

}  // namespace crosswarp
