// What the runtime needs of a device. Devices, and the code loaded on them, last as long as the process.
// Any thread may call any of this.
#pragma once

#include <crosswarp/crosswarp.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "abi/contract/binding/launch.h"
#include "abi/contract/steps/addresses.h"
#include "registry/package.h"
#include "runtime/tensor/history.h"

namespace crosswarp {

// The CPU, and up to 64 GPUs.
inline constexpr size_t kMaxDevices = 65;

// Where a launch goes, and how the caller waits for it.
struct Ordering {
  void* stream = nullptr;
  std::span<void* const> join;
  bool blocking = false;
  bool checked = false;       // Only on the CPU device.
  std::span<const Use> uses;  // Of owned tensors.

  bool is_plain() const { return join.empty() && !blocking && uses.empty(); }
};

// One variant's entry, ready on one device. It refers to its package, which must outlive it.
class Function {
 public:
  virtual ~Function() = default;

  virtual const FunctionLimits& limits() const = 0;

  // In the stream's context. `geometry` fits the limits.
  virtual Capacity capacity(const Geometry& geometry, void* stream) const = 0;

  // How many of its blocks can be resident on one SM. `geometry` fits the limits.
  virtual int64_t occupancy(const Geometry& geometry, void* stream) const = 0;

  // One that holds the addresses of its call gives a copy with those relocated. Any other gives null.
  virtual std::unique_ptr<Function> relocated(const Relocation& /*relocation*/) const { return nullptr; }

  // The launch fits too. Its grid is empty only if the variant needs a Setup.
  virtual void launch(const Launch& launch, const Ordering& ordering) const = 0;
};

// A function, or why none of the variant's images can run on the device.
struct Loaded {
  std::unique_ptr<Function> function;
  std::string obstacle;
};

struct Step {
  const Function* function;  // Null if the step only fills `cleared` with zeros.
  const Launch* launch;
  Region cleared;
  std::vector<size_t> after;  // The earlier steps that it must follow. A device may keep the whole order instead.
};

// Launches that run as one, and give what they would in order. It refers to its steps' functions and launches.
class Sequence {
 public:
  virtual ~Sequence() = default;

  virtual void launch(const Ordering& ordering) const = 0;
};

struct Plan;

class Device {
 public:
  Device(DLDevice place, DeviceLimits limits) : place_(place), limits_(std::move(limits)) {}
  virtual ~Device() = default;

  DLDevice place() const { return place_; }
  size_t slot() const { return place_.device_type == kDLCPU ? 0 : 1 + place_.device_id; }
  const DeviceLimits& limits() const { return limits_; }
  // Those of the stream's context, which may have only some of a GPU's SMs. Their address stands for that context.
  virtual const DeviceLimits& limits_on(void* /*stream*/) { return limits_; }

  // Throws for a damaged image, and for a failure that may pass.
  virtual Loaded load(const Package& package, const Kernel& kernel, const Variant& variant) = 0;

  virtual std::unique_ptr<Sequence> record(std::vector<Step> steps) = 0;

  // The plan's zones have been placed. If it `lacks_arena`, the device finds the memory for its temporaries itself.
  virtual void run(const Plan& plan, Relocation& relocation, bool lacks_arena, const Ordering& ordering) = 0;

 private:
  DLDevice place_;
  DeviceLimits limits_;
};

// 0 where there is no usable driver.
size_t count_gpus() noexcept;

// `place` is kDLCPU, kDLCUDA, or zero for the calling thread's current GPU, or else the first, or else the CPU.
Device& find_device(DLDevice place);

}  // namespace crosswarp
