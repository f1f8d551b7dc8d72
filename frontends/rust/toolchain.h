// Finds an installed Rust that can compile for the GPU, and whose bitcode our LLVM can read. LLVM reads older bitcode,
// and promises nothing of newer, so the default Rust may not do after an update.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp::rust {

inline constexpr std::string_view kTargetFolder = "lib/rustlib/nvptx64-nvidia-cuda/lib";
inline constexpr std::string_view kCoreSource = "lib/rustlib/src/rust/library/core/src/lib.rs";

struct Toolchain {
  std::filesystem::path rustc;
  std::string version;  // As `rustc -vV` prints it.
  std::filesystem::path sysroot;
};

// CROSSWARP_RUSTC, if it is set. Otherwise the first that fits of a host's own, those on PATH, and rustup's from the
// newest down. If none does, the BuildError says why the first does not, and how to install one.
Toolchain find_toolchain(const SourceFile& source, int llvm_version);

// `core` and `compiler_builtins`, which every no_std crate needs. Empty if the GPU target is not installed there.
std::vector<std::filesystem::path> libraries_in(const std::filesystem::path& sysroot);

}  // namespace crosswarp::rust
