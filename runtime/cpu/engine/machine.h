// The ABI between JIT-compiled kernels and the engine that runs them: the structs that compiled code reads by offset,
// and the functions that it calls. docs/design/cpu-scheduler.md explains the engine.
//
// A cluster of blocks runs on one OS thread from start to end, so its Blocks and Threads need no locks.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace crosswarp::cpu {

namespace bounds {
class Objects;
struct Ranges;
}  // namespace bounds

namespace check {
class BlockChecker;
class Checker;
struct SharedVariable;
struct Site;
}  // namespace check

inline constexpr uint32_t kWarpSize = 32;

// As on a GPU, a shared address is an offset into a window of this size, and above that the block's rank in its
// cluster.
inline constexpr uint32_t kSharedWindow = 1 << 24;

inline constexpr uint32_t kMaxCluster = 16;
inline constexpr uint32_t kWarpgroupSize = 4 * kWarpSize;

// The offset of one page that stands for the shared memory which a GPU's driver reserves, and which cooperative groups
// use. It is far from the block's own bytes, so that an overrun does not land in it.
inline constexpr uint32_t kReservedShared = kSharedWindow / 2;

using Index3 = std::array<uint32_t, 3>;

// A launch stops once the count of SIGINTs differs from what it was at the start. Compiled code tests
// this in every loop.
struct Interrupts {
  const std::atomic<uint32_t>* count;
  uint32_t at_start;

  bool has_come() const { return count->load(std::memory_order_relaxed) != at_start; }
};

// A launch's geometry and arguments.
struct Grid {
  Index3 blocks;
  Index3 threads;
  Index3 cluster;  // It divides `blocks`. Without clusters, each block is one.
  uint32_t dynamic_shared;
  std::byte* variables;  // The module's .global and .const variables.
  const std::byte* parameters;
  bool cooperative;  // All its blocks run at once.
  Interrupts interrupts;

  uint32_t threads_in_block() const { return threads[0] * threads[1] * threads[2]; }
  uint32_t blocks_in_cluster() const { return cluster[0] * cluster[1] * cluster[2]; }
  Index3 clusters() const { return {blocks[0] / cluster[0], blocks[1] / cluster[1], blocks[2] / cluster[2]}; }
  uint64_t block_count() const { return uint64_t{blocks[0]} * blocks[1] * blocks[2]; }
};

// Blackwell's memory for the operands of tcgen05. It is made when a kernel first allocates any.
struct TensorMemory {
  static constexpr uint32_t kLanes = 128;
  static constexpr uint32_t kColumns = 512;

  std::vector<std::array<uint32_t, kColumns>> lanes;
  uint32_t allocated = 0;  // A bit for each 32 columns.
};

// What a block's threads share: %ctaid and its like, and the bases of the state spaces. Constant while the block runs.
struct Block {
  Index3 ctaid;
  uint32_t rank;  // In its cluster.
  Grid grid;
  std::byte* shared;              // The window. Past the block's own bytes, rounded up to a page, it faults.
  std::byte* cluster_shared;      // The window of rank 0, which the others follow,
  uint64_t cluster_shared_bytes;  // and the size of them all.
  // Where a cooperative grid keeps its barrier; else null. %envreg1 and %envreg2 hold its halves.
  uint64_t* grid_workspace;
  // Replaces the module's kPanicVariable with one for each worker, so that blocks never contend for a record.
  uint64_t* panic;
  TensorMemory* tensor_memory;
  bounds::Ranges* ranges;        // For bounds checks; null in a checked launch.
  check::BlockChecker* checker;  // Null unless the launch is checked.
};

// A CUDA thread. Every compiled function takes one as its first parameter.
struct Thread {
  const Block* block;
  Index3 tid;
  // Its stack. A local address is an offset from the bottom, and recursion traps before it gets there.
  std::byte* stack_bottom;
  std::byte* stack_top;

  uint32_t linear() const { return tid[0] + (block->grid.threads[0] * (tid[1] + (block->grid.threads[1] * tid[2]))); }
};

// Left free below the deepest PTX frame, for host functions and signal handlers.
inline constexpr size_t kStackReserve = 64 << 10;

// A compiled entry. Plain data, which is cached with its object file.
struct Code {
  // If threads wait for each other, this runs one thread, and the engine gives each a fiber.
  // Otherwise it loops over the whole block, setting `tid` as it goes.
  void (*run)(Thread*);
  bool threads_wait;       // The kernel has barriers, warp operations or polling loops.
  uint32_t static_shared;  // Dynamic shared memory begins here.
  uint64_t frame_bytes;    // At most, without recursion: all .local variables and spilled registers.

  const check::Site* sites;  // Of checked code.
  const check::SharedVariable* shared_variables;
  uint32_t site_count;
  uint32_t shared_variable_count;
};

// Before the first launch. It installs the handlers for faults.
void set_up_process();

// Runs the blocks on all cores, starting them in order, and returns when none is running. Threads may call it at once.
// Throws the first failure: what a check threw, or a kKernel Error such as "block (3, 0, 0), thread (5, 0, 0) trapped
// at line 40 of the PTX".
//
// Pass `checker` for checked code, and `objects` otherwise. A checked launch runs one cluster at a time, in the same
// order in every run, and tells the checker of each block's synchronisation.
void run_grid(const Code& code, const Grid& grid, const bounds::Objects* objects, check::Checker* checker);

// ---- Called by compiled code, on a thread's own stack. `line` is of the PTX. ----

// Ends the launch. `what` completes "block B, thread T ...": "trapped", "ran out of stack".
[[noreturn]] void fail_thread(Thread* thread, int32_t line, const char* what);

// These two need `threads_wait`.
[[noreturn]] void exit_thread(Thread* thread);
// Called before each read in a loop that may be a spin-wait. Every 16th call yields to the block's other threads.
void poll(Thread* thread);

// ---- For the host functions that compiled code calls ----

// Fails the launch with the exception that is being handled.
void keep_exception(Thread* thread);
// Switches back to the scheduler for good, without unwinding the fiber. The launch must have failed already.
[[noreturn]] void abandon_block(Thread* thread);

// Returns `action()`. Exceptions cannot unwind through compiled code, so one from `action` ends the launch here.
template <class Action>
auto catching(Thread* thread, Action action) {
  try {
    return action();
  } catch (...) {
    keep_exception(thread);
  }
  abandon_block(thread);
}

}  // namespace crosswarp::cpu
