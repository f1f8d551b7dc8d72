// Reads from a cubin's ELF what an outline tells of PTX, and trims one. Every offset is bounds-checked, and a malformed
// cubin is a kPackage Error. It keeps no state.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "abi/ptx/outline.h"

namespace crosswarp {

// Each entry's parameters, and the block shape that it requires.
std::vector<ptx::Entry> read_cubin_entries(std::string_view cubin);

// What one thread of its first entry needs, and one block.
struct CubinResources {
  uint32_t registers = 0;
  uint32_t stack_bytes = 0;
  uint64_t shared_bytes = 0;  // With any that the GPU reserves.
};

CubinResources read_cubin_resources(std::string_view cubin);

// Beside a table of source lines, ptxas puts all of the PTX into a cubin. This leaves that section empty.
std::string without_ptx_text(std::string cubin);

// Whether it defines a function or a variable of this name.
bool has_cubin_symbol(std::string_view cubin, std::string_view name);

}  // namespace crosswarp
