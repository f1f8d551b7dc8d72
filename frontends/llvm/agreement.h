// The check by which a block agrees on the tiles that it shares (the crate's shared_tile.rs). The block's first thread
// stores their identity in a shared variable, all load it, and a barrier counts those that agree.
#pragma once

#include <llvm/IR/Module.h>

namespace crosswarp::ir {

// If only the kernel itself uses that variable, and it stores just one constant, its loads become that constant. Run it
// after inlining.
void fold_agreement(llvm::Function& kernel);

// If the kernel has several of those barriers, they become calls of one function. For sm_90, ptxas may give each its
// own register for the count, though lanes of a warp that come to different ones must then run just one of them
// together.
void merge_counting_barriers(llvm::Function& kernel);

}  // namespace crosswarp::ir
