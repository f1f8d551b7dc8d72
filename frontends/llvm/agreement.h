// Removes the check by which a block agrees on the tiles that it shares (the crate's shared_tile.rs), from a kernel
// that has no choice of tiles. The block's first thread stores their identity in a shared variable, and all load it.
#pragma once

#include <llvm/IR/Module.h>

namespace crosswarp::ir {

// If only the kernel itself uses that variable, and it stores just one constant, its loads become that constant. Run it
// after inlining.
void fold_agreement(llvm::Function& kernel);

}  // namespace crosswarp::ir
