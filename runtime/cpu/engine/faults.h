// Turns a kernel's illegal address into a failure of its launch.
#pragma once

#include <ucontext.h>

#include <optional>

#include "runtime/cpu/engine/memory.h"

namespace crosswarp::cpu {

// Runs in the signal handler, and gives whether the fault was a kernel's.
using FaultFilter = bool (*)(ucontext_t& interrupted, std::optional<uintptr_t> address);

// Call it once. Every SIGSEGV and SIGBUS that `filter` does not take goes to the handler that was there before.
void catch_faults(FaultFilter filter);

// Gives this thread a stack for the handler, if it has none, since the fault may be that of a full stack.
class SignalStack {
 public:
  SignalStack();
  ~SignalStack();

 private:
  std::optional<Mapping> mapping_;
};

}  // namespace crosswarp::cpu
