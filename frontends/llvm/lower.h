// The passes that turn ordinary IR, from a compiler that knows nothing of kernels, into device code, and the queries
// that they share. interface.cpp gives their order. They rewrite the module in place, and
// throw through `fail` (session.h).
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>

#include <optional>
#include <string>
#include <vector>

#include "frontends/llvm/interface.h"

namespace crosswarp::ir {

// Demangled, and without the hash that ends a Rust symbol.
std::string shown_name(llvm::StringRef symbol);

// The name of the function that it calls directly, or else an empty one.
llvm::StringRef callee_of(const llvm::Instruction& instruction);

// The pointer that a store, atomic update, memcpy or memset writes through. Null for any other instruction.
const llvm::Value* address_written_by(const llvm::Instruction& instruction);

// The innermost frame of inlined code that is in the user's files, or else the outermost.
const llvm::DILocation* users_frame(const llvm::Instruction& instruction);

// ", at FILE:LINE", if the user's line is known.
std::string place_of(const llvm::Instruction& instruction);

// Gives the declaration attributes that stop LLVM from deleting its calls, merging two, or copying one into branches.
void make_opaque(llvm::Function& declaration);

// Whether it is a constant, or a frozen parameter.
bool is_never_written(const llvm::Value* object);

bool is_kernel(const llvm::Function& function);

// Every function, variable and constant that the kernel refers to, directly or not.
llvm::SetVector<const llvm::Constant*> reached_from(const llvm::Function& kernel);

// The defined functions that `start` can reach, by calls or by taking addresses. `start` is the first.
std::vector<const llvm::Function*> functions_reached_from(const llvm::Function& start);

// Gives the named function the kernel calling convention and its launch bounds, and marks
// its frozen parameters noalias.
llvm::Function& make_kernel(llvm::Module& module, const cw_llvm_kernel& kernel);

// The index of a frozen parameter that the optimised kernel is seen to write through, as `unsafe` code can.
std::optional<size_t> written_though_frozen(const llvm::Function& kernel);

// Marks the frozen parameters readonly, which allows ld.global.nc. Run it after `written_though_frozen`: any earlier,
// LLVM could silently drop such a write. Atomic and volatile loads of them become plain, since
// ld.global.nc can be neither.
void mark_read_only(llvm::Function& kernel);

// Gives internal linkage to everything but the kernels, and the variables that a launch fills.
void internalize(llvm::Module& module);

// What `kernel` can reach, by calls or through addresses, that the module does not define. Intrinsics aside.
std::vector<std::string> undefined_in(const llvm::Function& kernel);

inline constexpr llvm::StringLiteral kMarkerPrefix = "crosswarp.marker.";

// Resolves the declarations that interface.h lists.
void resolve_declarations(llvm::Module& module);

// NVPTX computes `frem` as x - trunc(x / y) * y, which is far from exact. This calls libdevice's fmod instead.
void make_remainders_exact(llvm::Module& module);

// Has libdevice round square roots and quotients correctly, as nvcc does by default.
void choose_precise_libdevice(llvm::Module& module);

// Run before optimisation: marks every function convergent, drops host target attributes, and inlines panic paths.
void set_device_attributes(llvm::Module& module);

// Drops the code that runs as a panic unwinds, which a crate has if it is built with its host's `panic`.
void remove_unwinding(llvm::Module& module);

// Redirects Rust's failed bounds checks and `expect`s to the crate's own panic reports, which avoid `core::fmt`.
void divert_bounds_checks(llvm::Module& module);

// Adds a launch bound of 1,024 threads to a kernel that reaches `core::fmt` and has none. Otherwise ptxas gives it up
// to 255 registers, and a large block could not be launched.
void bound_formatting(llvm::Function& kernel);

// `core::fmt` calls through pointers, so ptxas cannot size its stack. This adds kPanicStackVariable, with an estimate.
void ask_for_formatting_stack(llvm::Module& module);

// Deletes the copies between local variables that nothing else reads. The unused slots of a tile that goes round a
// loop are such, and LLVM would copy them byte by byte.
void drop_unread_variables(llvm::Function& function);

// Deletes every call of llvm.assume.
void drop_assumptions(llvm::Module& module);

}  // namespace crosswarp::ir
