// Inline PTX, which stable Rust cannot express. The crate declares a function, whose name holds the text:
//
//   crosswarp.asm.CONSTRAINTS|KIND|TEMPLATE
//
// - CONSTRAINTS has one of CUDA's for each parameter, between commas: `r`, `n`, `=f`, `+l`. An operand that is written
//   is passed by its address. So is an array, whose constraint ends in its length: `+f*128`, `r*4`.
//   `b` is a `bool` in a predicate, and `s` is a pointer, as its 32-bit address in shared memory. `C` is a constant
//   pointer to text, which is put in the template.
// - KIND is `pure` if the outputs depend on the inputs alone. `volatile` code is never removed or reordered with its
//   like, and `memory` code may also read and write any memory.
// - In TEMPLATE, %N is parameter N, or an array's registers between commas, and %% is a percent sign.
#pragma once

#include <llvm/IR/Module.h>

namespace crosswarp::ir {

// Gives each such declaration its body.
void define_assembly(llvm::Module& module);

}  // namespace crosswarp::ir
