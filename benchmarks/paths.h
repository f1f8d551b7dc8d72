// How the C++ benchmarks measure: every path once a round, so that drift hits all alike, and then medians.
#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <crosswarp/crosswarp.hpp>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "bare_launch.h"

// One way to do the work that is timed.
struct Path {
  std::string name;
  std::function<void()> launch;
};

// Microseconds for one launch.
struct Times {
  double host;
  double to_completion;
};

inline std::vector<Times> measure(const std::vector<Path>& paths, int batch, int rounds) {
  using Clock = std::chrono::steady_clock;
  std::vector<std::vector<double>> host(paths.size()), total(paths.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < paths.size(); ++i) {
      const auto each = [&, start = Clock::now()] {
        return std::chrono::duration<double, std::micro>(Clock::now() - start).count() / batch;
      };
      for (int k = 0; k < batch; ++k) paths[i].launch();
      host[i].push_back(each());
      check(cuCtxSynchronize());
      total[i].push_back(each());
    }
  }
  const auto median = [](std::vector<double>& samples) {
    return std::ranges::sort(samples), samples[samples.size() / 2];
  };
  std::vector<Times> times(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) times[i] = {median(host[i]), median(total[i])};
  return times;
}

// Prints each path beside the first.
inline void compare(const char* title, const std::vector<Path>& paths, int batch = 200, int rounds = 201) {
  const std::vector<Times> times = measure(paths, batch, rounds);
  std::printf("\n%-44s%9s%9s%15s%9s\n", title, "host us", "x first", "to completion", "x first");
  for (size_t i = 0; i < paths.size(); ++i) {
    std::printf("%-44s%9.2f%9.3f%15.2f%9.3f\n", paths[i].name.c_str(), times[i].host, times[i].host / times[0].host,
                times[i].to_completion, times[i].to_completion / times[0].to_completion);
  }
}

// Makes the first GPU's primary context current, and gives a new stream of it.
inline CUstream start_cuda() {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

inline float* filled(size_t count, float value) {
  CUdeviceptr memory = 0;
  check(cuMemAlloc(&memory, sizeof(float) * count));
  check(cuMemsetD32(memory, std::bit_cast<uint32_t>(value), count));
  check(cuCtxSynchronize());
  return reinterpret_cast<float*>(memory);
}

// A path that is timed must put `wanted` in the first `count` floats at `result`, also once its launches repeat.
inline void verify(const Path& path, float* result, size_t count, float wanted) {
  std::vector<float> found(count);
  for (int round = 0; round < 2; ++round) {
    check(cuMemsetD32(reinterpret_cast<CUdeviceptr>(result), 0, count));
    check(cuCtxSynchronize());
    for (int i = 0; i < 64; ++i) path.launch();
    check(cuCtxSynchronize());
    check(cuMemcpyDtoH(found.data(), reinterpret_cast<CUdeviceptr>(result), sizeof(float) * count));
    if (!std::ranges::all_of(found, [&](float it) { return it == wanted; }))
      throw std::runtime_error(path.name + " gave wrong values");
  }
}
