#pragma once

#include <memory>

#include "runtime/cpu/interface.h"
#include "runtime/device.h"

namespace crosswarp::cpu {

std::unique_ptr<Function> make_function(const cw_llvm_cpu_function& loaded, int64_t max_threads, const Kernel& kernel,
                                        const Variant& variant);

}  // namespace crosswarp::cpu
