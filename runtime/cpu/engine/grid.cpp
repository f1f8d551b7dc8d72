// Implements machine.h's run_grid: spreads a launch's clusters over OS threads, each with a Cluster of its own.
#include <pthread.h>
#include <xmmintrin.h>

#include <exception>
#include <memory>
#include <thread>
#include <vector>

#include "runtime/cpu/engine/cluster.h"
#include "runtime/cpu/engine/faults.h"
#include "runtime/cpu/engine/pool.h"

namespace crosswarp::cpu {
namespace {

// Round to nearest, keep subnormals, trap on nothing.
constexpr unsigned kDefaultMxcsr = 0x1F80;

constexpr const char* kNoRoom = "the blocks cannot all run at once: ";

// What an OS thread keeps between launches, whether it is a caller or of the pool.
struct Worker {
  SignalStack signal_stack;
  Cluster cluster;
};

// Not a thread_local: in a dlopened library that may allocate on first use, which a signal handler must not, and it
// would be destroyed at exit while kernels may still run.
pthread_key_t worker_key;

Worker* existing_worker() { return static_cast<Worker*>(pthread_getspecific(worker_key)); }

void set_up_once() {
  pthread_key_create(&worker_key, [](void* worker) { delete static_cast<Worker*>(worker); });
  catch_faults([](ucontext_t& interrupted, std::optional<uintptr_t> address) {
    Worker* worker = existing_worker();
    return worker != nullptr && worker->cluster.fail_from_fault(interrupted, address);
  });
}

Cluster& this_threads_cluster() {
  if (existing_worker() == nullptr) pthread_setspecific(worker_key, std::make_unique<Worker>().release());
  return existing_worker()->cluster;
}

// The caller may have changed its rounding or flush-to-zero modes, which must not affect the kernel.
void run_blocks(Cluster& cluster, Launch& launch) {
  const unsigned callers_mxcsr = _mm_getcsr();
  _mm_setcsr(kDefaultMxcsr);
  for (auto range = launch.claim(); range.begin != range.end && !launch.failed(); range = launch.claim()) {
    for (uint64_t index = range.begin; index != range.end && !launch.failed(); ++index) cluster.run(index);
  }
  _mm_setcsr(callers_mxcsr);
}

struct Work {
  Launch launch;
  Worker* caller;
};

// One worker's part of a launch: it claims and runs blocks until none are left.
void take_part(void* argument) noexcept {
  auto& [launch, caller] = *static_cast<Work*>(argument);
  if (existing_worker() != caller) {
    try {
      this_threads_cluster().prepare(launch);
    } catch (const std::exception& error) {
      // A helper that cannot get stacks just drops out, and the caller, which has its own, runs the blocks. A
      // cooperative grid needs every one of its threads.
      if (launch.grid.cooperative) launch.fail(kNoRoom + std::string(error.what()));
      return;
    }
  }
  run_blocks(existing_worker()->cluster, launch);
}

// A cooperative grid's clusters wait for each other, so they cannot queue for the pool. Each gets a new OS thread.
void run_together(Work& work) {
  std::vector<std::jthread> threads;
  try {
    while (threads.size() + 1 < work.launch.count) threads.emplace_back(take_part, &work);
  } catch (const std::exception& error) {
    work.launch.fail(kNoRoom + std::string(error.what()));
  }
  take_part(&work);
}

}  // namespace

void set_up_process() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, set_up_once);
}

void run_grid(const Code& code, const Grid& grid, const bounds::Objects* objects, check::Checker* checker) {
  Cluster& cluster = this_threads_cluster();
  Work work{{code, grid, objects, checker}, existing_worker()};
  if (work.launch.count == 0 || grid.threads_in_block() == 0) return;
  cluster.prepare(work.launch);
  if (grid.cooperative && work.launch.count > 1) {
    run_together(work);
  } else {
    // A checked launch gets no helpers, so that its blocks run one at a time and in order.
    share_work(take_part, &work, checker != nullptr ? 0 : work.launch.portions() - 1);
  }
  work.launch.throw_if_failed();
}

}  // namespace crosswarp::cpu
