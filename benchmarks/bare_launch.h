// vecadd through the driver alone: what every launcher is compared with.
#pragma once

#include <cuda.h>

#include <stdexcept>
#include <string>

inline void check(CUresult result) {
  if (result != CUDA_SUCCESS) throw std::runtime_error("the driver gave error " + std::to_string(result));
}

// A context must be current.
inline CUfunction load_vecadd(const char* fatbin) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  check(cuModuleLoad(&module, fatbin));
  check(cuModuleGetFunction(&function, module, "vecadd"));
  return function;
}

inline CUresult launch_vecadd(CUfunction vecadd, void* a, void* b, void* c, int n, void* stream) {
  void* parameters[] = {&a, &b, &c, &n};
  return cuLaunchKernel(vecadd, (n + 255) / 256, 1, 1, 256, 1, 1, 0, static_cast<CUstream>(stream), parameters,
                        nullptr);
}
