// Switching between stacks, on x86-64.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <cstdint>

namespace crosswarp::cpu {

// A suspended stack. It holds no floating-point modes, since all fibers have the same.
struct Context {
  void* stack_pointer = nullptr;
};

// When first resumed, it calls `entry` with the value that it is given. `entry` must not return.
Context make_context(std::byte* stack_top, void (*entry)(uint64_t));

// Suspends the caller into `from`, and resumes `to`, whose own call returns `value`. The two may be the same.
//
// It ends in a jump, not a return, which the processor would predict from the wrong stack. So it is quickest as a
// tail call, when no other return comes before the resumed kernel.
extern "C" uint64_t crosswarp_switch_context(Context* from, const Context* to, uint64_t value);

// Makes a signal handler return into `to`, abandoning the code that it interrupted.
void resume_after_signal(ucontext_t& interrupted, const Context& to);

}  // namespace crosswarp::cpu
