// The functions that instrumented code calls in a checked launch; probes.h inserts the calls. They run on the thread's
// fiber. One that takes an address returns the memory to use: the address without its tag, or a blank if the access is
// refused. When the run must stop, it does not return.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/cpu/check/sites.h"
#include "runtime/cpu/instructions/collectives/fragments.h"

namespace crosswarp::cpu::check {

struct ThreadState;

// Called at the top of each function, for the state that the other hooks take. An entry resets it.
ThreadState* thread_state(Thread* thread, bool is_entry);

// A branch that is taken on a condition, or that goes back. `choice` tells it from others.
void branch(ThreadState* thread, uint64_t choice);

// A load, store or atomic. `value` points to what a plain store writes, and is otherwise null. `exact` is what the
// address would be if no offset had wrapped.
std::byte* touch(ThreadState* thread, uint32_t site, uint64_t address, uint64_t exact, const std::byte* value);
// An atomic on 4 bytes, or the read before one. `changed` has the bits that it may change.
std::byte* touch_word(ThreadState* thread, uint32_t site, uint64_t address, uint64_t exact, uint32_t changed);
// ldmatrix, which takes a row from each of the first `lanes`.
std::byte* touch_row(ThreadState* thread, uint32_t site, uint64_t address, uint32_t lanes);
// wmma.load and wmma.store. It gives null for a blank.
std::byte* touch_matrix(ThreadState* thread, uint32_t site, uint64_t address, uint64_t transfer, Fragment* fragment,
                        uint32_t stride);

// Checks and performs a cp.async, whose destination counts as in flight until it is waited for. `site` is its read, and
// `site + 1` its write.
void start_copy(ThreadState* thread, uint32_t site, uint64_t to, uint64_t from, uint64_t exact, uint32_t available);
// cp.async.commit_group and cp.async.wait_group.
void commit_copies(ThreadState* thread);
void await_copies(ThreadState* thread, uint32_t groups_left);
// Completes all of the thread's copies, committed or not, without changing its count of groups.
void land_copies(ThreadState* thread);

// The same for cp.async.bulk, and for wgmma.
void commit_bulk(ThreadState* thread);
void await_bulk(ThreadState* thread, uint32_t groups_left, bool only_reads);
void commit_products(ThreadState* thread);
void await_products(ThreadState* thread, uint32_t groups_left);

// A membar or fence instruction.
void fence(ThreadState* thread, Scope scope);
void fence_proxies(ThreadState* thread);
void before_free(ThreadState* thread, uint64_t address);

// Registers a local variable as accessible. Returns the earlier count of those, which `drop_locals` restores.
uint64_t add_local(ThreadState* thread, std::byte* address, uint64_t bytes, bool is_unwritten);
void drop_locals(ThreadState* thread, uint64_t mark);

}  // namespace crosswarp::cpu::check
