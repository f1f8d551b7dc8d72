// Finds the variables that a kernel can change, so that a Rust program can be stopped from taking them for its own.
#pragma once

#include <llvm/IR/Module.h>

#include <string>
#include <vector>

namespace crosswarp::ir {

// The marker `variable.NAME, at FILE:LINE` for each one in global memory that the kernel can reach, but for the
// `crosswarp` crate's. The place is that of a use, and is left out if the user's files have none. Run it once shared
// memory has been placed, and before the optimiser can turn a variable that nothing writes into a constant.
std::vector<std::string> variable_markers(const llvm::Function& kernel);

}  // namespace crosswarp::ir
