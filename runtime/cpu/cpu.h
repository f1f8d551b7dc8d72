#pragma once

#include "runtime/device.h"

namespace crosswarp::cpu {

// Runs a variant's PTX on this machine's cores, with the limits of an sm_80 GPU. Launches block.
Device& device();

}  // namespace crosswarp::cpu
