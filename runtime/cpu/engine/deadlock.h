#pragma once

#include <span>

#include "runtime/cpu/engine/scheduler.h"

namespace crosswarp::cpu {

// Fails the launch of a block whose live threads all wait for each other, saying who waits for whom.
void report_deadlock(Launch& launch, std::span<const Warp> warps, std::span<const Barrier> barriers);

}  // namespace crosswarp::cpu
