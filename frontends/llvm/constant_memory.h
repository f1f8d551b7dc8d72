// Gives constant memory to a compiler that has only one address space. A variable whose name begins with
// kConstantPrefix (interface.h) moves to NVPTX's constant space, behind a cast to a generic pointer.
#pragma once

#include <llvm/IR/Module.h>

#include <string>
#include <vector>

namespace crosswarp::ir {

// The names of those that the function can reach.
std::vector<std::string> constants_reached_from(const llvm::Function& function);

// They keep their names and stay visible, since a launch fills them.
void place_constant_memory(llvm::Module& module);

}  // namespace crosswarp::ir
