// Reads from a cubin's ELF what an outline tells of PTX. Every offset is bounds-checked, and a malformed cubin is a
// kPackage Error. It keeps no state.
#pragma once

#include <string_view>
#include <vector>

#include "abi/ptx/outline.h"

namespace crosswarp {

// Each entry's parameters, and the block shape that it requires.
std::vector<ptx::Entry> read_cubin_entries(std::string_view cubin);

// Whether it defines a function or a variable of this name.
bool has_cubin_symbol(std::string_view cubin, std::string_view name);

}  // namespace crosswarp
