// Finds the branches that only choose between ways of computing registers, as those inside `tanh` do. Such a branch is
// a long `selp`: whichever way it goes, the same side effects follow. It borrows the body.
#pragma once

#include <unordered_map>
#include <vector>

#include "abi/ptx/syntax.h"

namespace crosswarp::cpu::check {

// For each such branch, what may run before its ways meet again. That touches no memory but local and constant.
using Detours = std::unordered_map<const ptx::Instruction*, std::vector<const ptx::Instruction*>>;

Detours find_detours(const ptx::Body& body);

}  // namespace crosswarp::cpu::check
