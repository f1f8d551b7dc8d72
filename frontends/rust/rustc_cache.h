// rustc through the build cache (frontends/support/build_cache.h). The key covers rustup's choice of toolchain.
#pragma once

#include "frontends/frontend.h"
#include "frontends/support/process.h"

namespace crosswarp::rust {

// The folder in which rustup keeps its toolchains. It need not exist.
std::filesystem::path rustup_toolchains();

std::vector<std::filesystem::path> files_listed_in(const std::filesystem::path& dep_info);

// Asks rustc about itself, with one argument.
Finished ask_rustc_cached(const std::filesystem::path& program, const std::string& question);

// The command must write `output` and its dep-info into the work folder. The dep-info gives the inputs, and `key` must
// cover whatever that leaves out, such as libraries.
Finished run_rustc_cached(const SourceFile& source, const Command& command, const std::filesystem::path& output,
                          std::vector<std::string> key);

// The files that a library was compiled from, with its root first. None if that is not known.
std::vector<std::filesystem::path> sources_of(const std::filesystem::path& library);

}  // namespace crosswarp::rust
