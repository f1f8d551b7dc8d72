// The private interface from libcrosswarp.so to the CPU device in libcrosswarp_llvm.so, implemented in
// jit/interface.cpp. The two ship together, so it may change freely.
//
// Each library has its own C++ runtime, so only plain data crosses: no exceptions, and nothing that one side allocates
// and the other frees. A failure is passed to a callback. Any thread may call these.
#pragma once

#include <crosswarp/crosswarp.h>

#include "runtime/cpu/bounds/origin.h"
#include "runtime/cpu/check/buffer.h"
#include "runtime/cpu/engine/machine.h"

extern "C" {

// Receives a failure's code, its text, and the name of the argument at fault, which may be empty. Both strings must be
// copied. After a success it is not called.
struct cw_llvm_cpu_message {
  void* context;
  void (*set)(void* context, cw_code code, const char* text, const char* argument);
};

struct cw_llvm_cpu_source {
  const char* ptx;
  size_t size;
  const char* digest;   // Of the PTX, in hexadecimal.
  const char* package;  // Tells packages apart, since each has its own copy of the PTX's variables.
  const char* entry;
  const crosswarp::cpu::bounds::AddressField* addresses;
  size_t address_count;
};

struct cw_llvm_cpu_function {
  crosswarp::cpu::Code code;
  std::byte* variables;
};

// One finding of a checked launch. Its strings must be copied.
struct cw_llvm_cpu_finding {
  const char* kind;
  const char* argument;
  const char* message;
  const char* places;  // A line for each, with a tab before each call that it was inlined at.
};

// How `crosswarp check` directs the checked launches of its own process, and hears what they find.
struct cw_llvm_cpu_inquiry {
  bool samples;        // Run only a few blocks, and touch no buffer of over kMaxSampledBytes, which reads as zeros.
  bool trusts_values;  // When sampling: those zeros are values that the kernel could be given.
  void* context;
  void (*found)(void* context, const cw_llvm_cpu_finding* finding);
};

struct cw_llvm_cpu_library {
  // Compiles an entry, or finds it in the cache. `*function` lives as long as the process. CW_ERROR_PACKAGE means that
  // this PTX cannot run here. The caller must hold a NoFork.
  void (*load)(const cw_llvm_cpu_source* source, const cw_llvm_cpu_function** function, cw_llvm_cpu_message message);

  // Compiles the instrumented form that `check` runs, if that has not been done. The caller must hold a NoFork.
  void (*load_checked)(const cw_llvm_cpu_function* function, cw_llvm_cpu_message message);

  // Gives the size of a .global or .const variable of the function's module, or 0 if there is none.
  size_t (*variable)(const cw_llvm_cpu_function* function, const char* name, std::byte** address);

  // Runs the kernel with bounds checks only. `buffers` are indexed as in the source's `addresses`, with
  // null for a scalar.
  void (*launch)(const cw_llvm_cpu_function* function, const crosswarp::cpu::Grid* grid,
                 const crosswarp::cpu::check::Buffer* const* buffers, size_t count, cw_llvm_cpu_message message);

  // Runs the kernel with all checks, races included. The parameters hold each buffer's address with its tag added.
  void (*check)(const cw_llvm_cpu_function* function, const crosswarp::cpu::Grid* grid,
                const crosswarp::cpu::check::Buffer* buffers, size_t count, cw_llvm_cpu_message message);

  // The runtime's fork handlers call these. This library is opened under a NoFork, so it may
  // not call pthread_atfork itself.
  void (*before_fork)();
  void (*after_fork)(bool in_child);

  // It may be changed only while no launch runs.
  cw_llvm_cpu_inquiry* inquiry;
};

// The one symbol that is looked up.
extern const cw_llvm_cpu_library cw_llvm_cpu;
}
