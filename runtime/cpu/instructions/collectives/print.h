#pragma once

#include <cstddef>
#include <cstdint>

namespace crosswarp::cpu {

// A kernel's printf, to standard output in one piece. Each argument lies at the next multiple of its own size.
// Gives the number of arguments used, or -1 for a null format.
int32_t print(const char* format, const std::byte* arguments);

}  // namespace crosswarp::cpu
