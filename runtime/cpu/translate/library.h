#pragma once

#include <elf.h>

// The linker's name for the first byte of this library.
extern "C" const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

namespace crosswarp::cpu {

// What the IR calls host functions through: each is an offset from the start of this library.
inline constexpr const char* kLibrarySymbol = "crosswarp.library";
inline const void* library_start() { return &__ehdr_start; }

}  // namespace crosswarp::cpu
