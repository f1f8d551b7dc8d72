/* Where the C and C++ programs keep their arrays: on the GPU if there is one, through the CUDA runtime. */
#pragma once

#include <cuda_runtime_api.h>
#include <dlpack/dlpack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  exit(1);
}

static inline int has_gpu(void) {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

static inline DLDevice example_device(void) {
  DLDevice device = {has_gpu() ? kDLCUDA : kDLCPU, 0};
  return device;
}

/* Waits for the default stream. */
static inline void copy(float* to, const float* from, size_t count) {
  if (has_gpu()) {
    check_cuda(cudaMemcpy(to, from, count * sizeof(float), cudaMemcpyDefault));
  } else {
    memcpy(to, from, count * sizeof(float));
  }
}

static inline float* upload(const float* values, size_t count) {
  void* memory = NULL;
  if (has_gpu()) {
    check_cuda(cudaMalloc(&memory, count * sizeof(float)));
  } else {
    memory = malloc(count * sizeof(float));
  }
  copy((float*)memory, values, count);
  return (float*)memory;
}

static inline void release(float* memory) {
  if (has_gpu()) {
    check_cuda(cudaFree(memory));
  } else {
    free(memory);
  }
}
