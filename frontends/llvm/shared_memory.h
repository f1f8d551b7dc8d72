// Gives shared memory to a compiler that has only one address space. Rust marks a static with a special initial value,
// and this pass moves it to NVPTX's shared address space, behind a cast to a generic pointer.
#pragma once

#include <llvm/IR/Module.h>

namespace crosswarp::ir {

inline constexpr unsigned kSharedSpace = 3;

inline constexpr const char* kDynamicSharedName = "DynamicSharedArray";

// Resolves two declarations:
//   crosswarp.shared.static           a variable whose initial value is this address plus N, and otherwise
//                                     undefined, moves to shared memory, aligned to N;
//   crosswarp.shared.dynamic(i64 N)   gives the address of the dynamic shared memory, aligned to N.
void place_shared_memory(llvm::Module& module);

// Its generic address, which it aligns to at least `alignment`.
llvm::Constant* dynamic_shared_memory(llvm::Module& module, uint64_t alignment);

}  // namespace crosswarp::ir
