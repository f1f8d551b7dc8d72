// The instruction set, by family. Each adds its opcodes to the table.
#pragma once

#include "runtime/cpu/translate/op.h"

namespace crosswarp::cpu {

// Whatever computes registers from registers.
void add_arithmetic(InstructionTable& table);

// Whatever threads do together: barriers, warp operations, asynchronous copies, matrices.
void add_collectives(InstructionTable& table);

void add_memory(InstructionTable& table);
void add_atomics(InstructionTable& table);
void add_control(InstructionTable& table);

// An i1: whether a generic address, an i64, lies in `space`.
Value* is_in_space(Op& op, Value* generic, Space space);

// A call of a function that the driver would supply, such as vprintf. Its arguments are integers, as wide
// as they were declared. Gives the result, or null for void; nothing if there is no such function.
std::optional<Value*> call_builtin(Op& op, std::string_view name, llvm::ArrayRef<Value*> arguments);

}  // namespace crosswarp::cpu
