#pragma once

#include "frontends/contract/program.h"

namespace crosswarp {

// A power of two that divides `node` in every launch that `variant` accepts. Its nodes are those of `program`.
uint32_t divisor_of(NodeId node, const Program& program, const Variant& variant);

}  // namespace crosswarp
