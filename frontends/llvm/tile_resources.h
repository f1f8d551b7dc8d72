// Gives a Rust kernel by tile what only a view of the whole kernel can: places in shared memory, the depth of its
// pipelines, tensor maps, and the order of its blocks. The crate asks with these calls:
//
//   crosswarp.tile.lease(bytes, for_each_stage)  shared memory, aligned to 1024 bytes, until `release` of its address
//   crosswarp.tile.stages()                      as many, up to 4, as leave room for all leases that are held at once
//   crosswarp.tile.flag()                        a byte of the thread's own, which lasts as long as the kernel
//   crosswarp.tile.map(tensor, rows, columns)    a tensor map with this box
//   crosswarp.tile.is_made(the same)             whether the launch has made that map
//   crosswarp.tile.order(axes)                   0 if no lease has stages, and otherwise the greatest `axes` asked with
#pragma once

#include <llvm/IR/Module.h>

#include <string>
#include <vector>

#include "frontends/llvm/machine.h"

namespace crosswarp::ir {

// Run before optimisation. It inlines the crate's tile code, so that tiles stay in registers, and whatever reaches
// those calls, so that they end up in the kernels themselves.
void inline_tile_code(llvm::Module& module, const Machine& machine);

// Answers the calls, and returns the markers of tile_use.h that say what the launch must supply. For its maps, `kernel`
// is replaced by one with more parameters. Fails if a lease may be held when it is taken again or the kernel returns.
std::vector<std::string> grant_tile_requests(llvm::Function*& kernel, int capability);

}  // namespace crosswarp::ir
