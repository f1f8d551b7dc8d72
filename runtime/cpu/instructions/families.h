// The instructions that the CPU device implements, by family. Each family adds a translator for each of its opcodes to
// the table, which is built once and then only read. docs/design/ptx.md shows how to add one.
//
// A translator runs at compile time, and emits LLVM IR through its Op. The host functions that the IR calls run on the
// device's worker threads. All the threads of a block run on one worker, one at a time.
#pragma once

#include "runtime/cpu/translate/op.h"

namespace crosswarp::cpu {

// Instructions that compute registers from registers, in arithmetic/.
namespace arithmetic {
void add_integers(InstructionTable& table);
void add_bits(InstructionTable& table);
void add_floats(InstructionTable& table);
void add_comparisons(InstructionTable& table);
void add_conversions(InstructionTable& table);
void add_video(InstructionTable& table);
}  // namespace arithmetic

// Instructions that threads execute together, in collectives/.
void add_barriers(InstructionTable& table);
void add_warp_operations(InstructionTable& table);
void add_matrices(InstructionTable& table);

// Instructions whose work a GPU finishes later, in asynchronous/.
void add_mbarriers(InstructionTable& table);
void add_copies(InstructionTable& table);
void add_tensor_maps(InstructionTable& table);
void add_warpgroups(InstructionTable& table);
void add_tensor_memory(InstructionTable& table);
// st.async and red.async, once `async` is taken.
void store_async(Op& op);

// Loads and stores; atomics and fences; branches, calls and the stack.
void add_memory(InstructionTable& table);
void add_atomics(InstructionTable& table);
void add_control(InstructionTable& table);

// Takes .v2, .v4 or .v8, and gives the number of elements.
size_t take_vector(Op& op);

// An i1: whether a generic address, an i64, lies in `space`. Shared memory is that of the whole cluster.
Value* is_in_space(Op& op, Value* generic, Space space);

// A call of a function that the driver would supply, such as vprintf. Its arguments are integers, as wide
// as they were declared. Gives the result, or null for void; nothing if there is no such function.
std::optional<Value*> call_builtin(Op& op, std::string_view name, llvm::ArrayRef<Value*> arguments);

}  // namespace crosswarp::cpu
