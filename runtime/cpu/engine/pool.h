// Threads that help callers with their work: one for each core that the process may use, less one for the caller.
#pragma once

#include <cstdint>

namespace crosswarp::cpu {

// Runs `work(argument)` here, and on up to `helpers` threads of the pool as they come free. Once any one of the calls
// has returned, no more begin; this returns when all have.
//
// The pool starts when first needed, and afresh in a forked child. It is never stopped.
void share_work(void (*work)(void*) noexcept, void* argument, uint64_t helpers);

}  // namespace crosswarp::cpu
