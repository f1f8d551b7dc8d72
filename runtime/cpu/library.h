// libcrosswarp_llvm.so, opened on the first launch on the CPU.
#pragma once

#include <string>

#include "runtime/cpu/interface.h"

namespace crosswarp::cpu {

struct Library {
  decltype(&cw_llvm_cpu_load) load;
  decltype(&cw_llvm_cpu_variable) variable;
  decltype(&cw_llvm_cpu_launch) launch;
};

// Throws a kDevice error if it is not installed.
const Library& library();

inline cw_llvm_cpu_message into(std::string& text) {
  return {&text, [](void* context, const char* message) noexcept { *static_cast<std::string*>(context) = message; }};
}

}  // namespace crosswarp::cpu
