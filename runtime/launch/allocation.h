// Asks the caller's allocator for the memory that an accepted call needs.
// It runs on the launching thread, after every check has passed. The memory stays the caller's.
#pragma once

#include "abi/contract/binding/arguments.h"
#include "abi/contract/binding/setup.h"

namespace crosswarp {

// For each parameter, the owned tensor that it was given or allocated as; else null.
using Owners = std::array<const cw_tensor*, kMaxParameters>;

// Gives each omitted output its address, which has at least that `alignment`.
void allocate_outputs(const Kernel& kernel, const Variant& variant, DLDevice device, const cw_launch_options& options,
                      Arguments& arguments, Owners& owners, size_t alignment = 1);

// Zero if it is left to the device.
uint64_t allocate_bytes(uint64_t bytes, DLDevice device, const cw_launch_options& options);

// Scratch that gets no address here is left to the device.
void allocate_scratch(const Variant& variant, DLDevice device, const cw_launch_options& options, Setup& setup);

}  // namespace crosswarp
