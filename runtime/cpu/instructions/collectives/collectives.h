// The helpers that the families of this folder and of asynchronous/ share. These instructions may wait for other
// threads, so a kernel that has one runs each thread on a fiber.
#pragma once

#include "runtime/cpu/engine/machine.h"
#include "runtime/cpu/instructions/collectives/fragments.h"
#include "runtime/cpu/instructions/families.h"

namespace crosswarp::cpu {

// Calls `callee(thread, line, arguments...)`, which may wait for other threads.
template <class Callee>
Value* call_waiting(Op& op, Callee* callee, std::initializer_list<Value*> arguments) {
  op.needs_fibers();
  llvm::SmallVector<Value*, 8> all{op.thread(), op.ir.getInt32(op.line())};
  all.append(arguments);
  return op.call(callee, all);
}

inline void require(Op& op, std::string_view modifier) {
  if (!op.take(modifier)) op.refuse("it needs ." + std::string(modifier));
}

// For an operand that must lie in shared memory, whether or not the instruction says so.
inline Space take_shared_or_generic(Op& op) {
  const Space space = op.take_space();
  if (space != Space::kShared && space != Space::kGeneric) op.refuse("it works on shared memory only");
  return space;
}

// Emits a __syncwarp().
void synchronize_whole_warp(Op& op);

// ---- For matrices ----

Element take_element(Op& op);
bool can_multiply(Element a, Element b, Element sum);
// Stores the `count` registers of an operand in `memory`.
void spill(Op& op, size_t operand, Type type, size_t count, Value* memory);
// Writes `count` registers of the first operand, from the `distinct` that `memory` holds.
void reload(Op& op, Type type, size_t count, size_t distinct, Value* memory);

// A kernel's printf, to standard output in one piece (print.cpp). Each argument lies at the next multiple of its own
// size. Gives the number of arguments used, or -1 for a null format.
int32_t print(Thread* thread, int32_t line, uint64_t format, uint64_t format_origin, uint64_t arguments,
              uint64_t arguments_origin);

}  // namespace crosswarp::cpu
