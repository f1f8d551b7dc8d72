/* Where the C and C++ programs keep their arrays. Crosswarp takes any memory; this uses the CUDA runtime's. */
#pragma once

#include <cuda_runtime_api.h>
#include <dlpack/dlpack.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  exit(1);
}

static inline DLDevice example_device(void) {
  DLDevice gpu = {kDLCUDA, 0};
  return gpu;
}

static inline float* upload(const float* values, size_t count) {
  void* memory = NULL;
  check_cuda(cudaMalloc(&memory, count * sizeof(float)));
  check_cuda(cudaMemcpy(memory, values, count * sizeof(float), cudaMemcpyHostToDevice));
  return (float*)memory;
}

/* Waits for the default stream. */
static inline void download(float* values, const float* memory, size_t count) {
  check_cuda(cudaMemcpy(values, memory, count * sizeof(float), cudaMemcpyDeviceToHost));
}

static inline void release(float* memory) { check_cuda(cudaFree(memory)); }
