// Drives stable rustc to compile a source for the GPU. It also builds and caches what that needs: `core` if the target
// is not installed, the `crosswarp` crate, its macros, and a small `std`. Failures are BuildErrors.
#pragma once

#include "frontends/frontend.h"
#include "frontends/llvm/stage.h"
#include "frontends/rust/cargo.h"

namespace crosswarp::rust {

// rustc refused the user's code.
struct RustcError : BuildError {
  using BuildError::BuildError;
};

// What varies between compilations of one source.
struct Pass {
  std::string instances;         // Of generic kernels: see instances.h.
  bool describes_types = false;  // It has debugging information, which takes longer.
};

// What messages call the folder that rustc's file names are relative to.
std::filesystem::path shown_folder(const SourceFile& source);

struct Plan {
  Toolchain toolchain;
  std::vector<CrateSource> crates;  // One for a file, or Cargo's for a folder. The source's own is last.
};

Plan plan_for(const SourceFile& source, int llvm_version);

// The program's first file is the source's own bitcode. Its files are in the work folder, where a later call may
// overwrite them.
IrProgram compile_to_bitcode(const SourceFile& source, const Plan& plan, const Pass& pass = {});

}  // namespace crosswarp::rust
