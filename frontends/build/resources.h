// What an entry takes of a multiprocessor, for `inspect` to show. It keeps no state.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "abi/contract/model.h"
#include "frontends/build/assembler.h"

namespace crosswarp {

struct Resources {
  int64_t registers = 0;
  int64_t stack_bytes = 0;
  std::optional<int64_t> spilled_bytes;  // Only ptxas's report tells them from the rest of the stack.
  int64_t shared_bytes = 0;              // Static.
};

// Without a report, the cubin must have just this entry.
Resources resources_of(const Assembled& assembled, std::string_view entry);

// "sm_90: 40 registers, no spills, 1024 bytes of shared memory"
Hint resources_hint(const Resources& resources, const Image& cubin, const Variant& variant);

}  // namespace crosswarp
