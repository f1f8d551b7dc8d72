// Compiles a source that includes PyTorch's or CUTLASS's headers, as its own build would: it finds those where they are
// installed, and gives templates PyTorch's types for narrow floats if that is what the source expects.
#pragma once

#include "frontends/cuda/nvcc.h"

namespace crosswarp::cuda {

// As run_nvcc. It may run nvcc again, in folders whose names begin with `folder`'s.
Compiled run_with_libraries(const SourceFile& source, Job job, const std::filesystem::path& folder);

}  // namespace crosswarp::cuda
