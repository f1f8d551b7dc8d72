// A kernel variant loaded on a GPU: the runtime's Function, implemented with cuLaunchKernelEx. Any number of threads
// may launch one at once. It borrows its Gpu, Package and Module, which must outlive it.
#pragma once

#include <memory>

#include "runtime/cuda/gpu.h"

namespace crosswarp::cuda {

// Finds the variant's entry in `module`, which is `source` loaded in the primary context, and throws kPackage if its
// parameters disagree with the manifest. The primary context must be current. The result runs in any
// context of the GPU.
std::unique_ptr<Function> load_function(Gpu& gpu, const Kernel& kernel, const ImageSource& source, Module& module);

// The primary context's module whose variables `function` fills, or null if it has no `globals`. `function` must have
// come from `load_function`.
Module* module_filled_by(const Function& function);

// Enqueues a step without taking its module's GlobalsLock, for a graph that takes those locks around each replay. The
// scope must not be in a separate context.
void enqueue_unlocked(const StreamScope& scope, const Step& step);

// What the driver is given in place of a launch's parameters. It points into that launch.
using ParameterPointers = std::array<void*, kMaxEntryParameters>;

// A launch in the primary context, as a node of a graph. Its scratch has addresses, and it has nothing to clear or
// fill.
CUDA_KERNEL_NODE_PARAMS node_of(const Function& function, const StreamScope& scope, Launch& launch,
                                ParameterPointers& pointers);

}  // namespace crosswarp::cuda
