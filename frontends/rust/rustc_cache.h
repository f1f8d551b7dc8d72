#pragma once

#include "frontends/frontend.h"
#include "frontends/process.h"

namespace crosswarp::rust {

// Asks rustc about itself, with one argument.
Finished ask_rustc_cached(const std::filesystem::path& program, const std::string& question);

// Leaves kernels.bc in the work folder. The command must write kernels.d there too.
// `crate` is the library that it links against, whose stamp also stands for rustc's version and for core.
Finished run_rustc_cached(const SourceFile& source, const Command& command, const std::filesystem::path& crate);

}  // namespace crosswarp::rust
