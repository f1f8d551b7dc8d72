#pragma once

#include "abi/ptx_reader.h"
#include "frontends/contract/contract.h"

namespace crosswarp {

// One row of a contract, checked against the code that its request was compiled to. `outline` is that of
// `compiled.module`. The variant has no images yet.
Variant lower(const Contract& contract, const Row& row, const Request& request, const CompiledEntry& compiled,
              const ptx::Outline& outline);

}  // namespace crosswarp
