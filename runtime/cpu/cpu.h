// The CPU device, which compiles a variant's PTX for this processor and runs it with the limits of a GPU.
// Launches block, and any number of threads may launch at once.
//
// The files directly in this folder are part of libcrosswarp.so. The subfolders need LLVM, and are built into
// libcrosswarp_llvm.so, which is opened on first use (interface.h).
#pragma once

#include "runtime/launch/device.h"

namespace crosswarp::cpu {

// Names a GPU for the device to stand for, which then runs just the PTX that the GPU would. It is read when the device
// is first used.
inline constexpr const char* kTargetVariable = "CROSSWARP_CPU_TARGET";

Device& device();

// Those of the device when it stands for a GPU of this capability.
DeviceLimits limits_as(int capability);

// Pairs `loaded`, a function of this device, with the memory of one call, so that its accesses can be bounds-checked.
// Only the result can be launched, and it borrows `loaded`, which is null if the call has nothing to run. A launch is
// fully checked if its Ordering or CROSSWARP_CHECK asks.
std::unique_ptr<Function> bind_memory(const Function* loaded, const Accepted& call);

}  // namespace crosswarp::cpu
