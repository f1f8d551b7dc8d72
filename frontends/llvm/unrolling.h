// `#[unroll]`, which the crate's macros turn into a call of crosswarp.loop.unroll(COUNT) at the top of the loop's body.
#pragma once

#include <llvm/IR/Module.h>

namespace crosswarp::ir {

// Replaces each such call with metadata that asks LLVM to unroll its loop COUNT times, or fully if that is 0.
void request_unrolling(llvm::Module& module);

}  // namespace crosswarp::ir
