// Supplies the LLVM instructions that stable Rust cannot express, such as scoped atomics and half-precision
// conversions, and works around NVPTX's handling of atomics. Each function is a pass that rewrites the module in place.
#pragma once

#include <llvm/IR/Module.h>

namespace crosswarp::ir {

// Gives bodies to these declarations, whose names may have a further suffix to tell types apart:
// - crosswarp.narrow.FORMAT rounds a float to the bits of an `f16` or a `bf16`;
// - crosswarp.widen.FORMAT does the reverse;
// - crosswarp.atomic.SCOPE.OP is `load`, `store`, `cmpxchg` or one of atomicrmw's operations. It takes an address, the
//   operands and the crate's AtomicOrdering, and gives the old value;
// - crosswarp.shared.address and crosswarp.global.address give a pointer's address in that state space;
// - crosswarp.pack makes a word of two halves;
// - crosswarp.target.capability gives `capability`.
void define_instructions(llvm::Module& module, int capability);

// NVPTX ignores the ordering of an atomicrmw, so this puts explicit fences around each one that is not relaxed. NVPTX
// also has no single-thread fence, so that becomes a block's.
void fence_atomic_updates(llvm::Module& module);

// An atomic update of one or two bytes accesses the whole word around them. If the module has any, this pads its
// variables to whole words, so that the access stays in bounds.
void pad_for_narrow_atomics(llvm::Module& module);

}  // namespace crosswarp::ir
