// Files of bitcode, or archives of them, into one module.
#pragma once

#include <llvm/IR/Module.h>

#include <span>

namespace crosswarp::ir {

void link_whole(llvm::Module& module, const char* path);

// Brings in what the module declares and these files define, and what that needs in turn.
void link_needed(llvm::Module& module, std::span<const char* const> paths);

}  // namespace crosswarp::ir
