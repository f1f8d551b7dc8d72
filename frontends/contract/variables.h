// Holds a contract to the variables and functions that its entry uses.
#pragma once

#include <vector>

#include "frontends/contract/contract.h"
#include "frontends/contract/symbols.h"

namespace crosswarp {

std::vector<Global> describe_globals(const Contract& contract, const CompiledEntry& compiled, const Symbols& symbols,
                                     const std::vector<Argument>& arguments);

// Refuses an entry that uses what no launch would give it: a function without a body, dynamic shared memory without
// a size, or a variable without a value.
void check_references(const Contract& contract, const CompiledEntry& compiled, const Symbols& symbols,
                      const std::vector<Global>& globals);

}  // namespace crosswarp
