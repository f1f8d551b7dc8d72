// Stable rustc, with what it needs to compile for the GPU.
#pragma once

#include "frontends/frontend.h"
#include "frontends/llvm/stage.h"

namespace crosswarp::rust {

// The program's first file is the source's own bitcode. `llvm_version` is that of the LLVM that will read it.
IrProgram compile_to_bitcode(const SourceFile& source, int llvm_version);

}  // namespace crosswarp::rust
