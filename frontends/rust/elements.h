// Decides which tensor holds a Rust slice of structs or arrays. Any bytes must make such an element, since a launch
// cannot check a tensor's values.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "frontends/frontend.h"

namespace crosswarp::rust {

struct Elements {
  DType dtype = DType::U8;  // Of all the numbers in one, or u8 for a mixture.
  uint32_t lanes = 1;       // How many of the tensor's elements make one.
  uint32_t alignment = 1;
  bool is_padded = false;
};

// `holder` is a slice or a pointer, as cw_llvm_read_types gives it, and `layout` the size and alignment of its
// elements. A refusal begins with `what`.
Elements describe_elements(const nlohmann::json& holder, const nlohmann::json& layout, const std::string& what,
                           const Location& where);

}  // namespace crosswarp::rust
