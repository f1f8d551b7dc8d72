#pragma once

#include "frontends/contract/contract.h"

namespace crosswarp {

// What a front end must compile for one row of a contract. Whatever is wrong with the contract itself is
// refused here, before any compiler runs.
Request make_request(const Contract& contract, const Row& row);

}  // namespace crosswarp
