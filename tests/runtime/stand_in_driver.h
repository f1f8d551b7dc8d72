// A libcuda.so.1 that runs nothing. It records what it is asked, and fails when it is told to.
#pragma once

#include <cuda.h>

#include <array>
#include <map>
#include <string>
#include <vector>

namespace stand_in {

// The capabilities of its devices, by ordinal.
inline constexpr std::array kCapabilities{90, 80, 86, 100, 75};

struct Launch {
  std::string entry;
  std::string image;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared;
  CUstream stream;
  int device;
  std::vector<uint64_t> parameters;  // The first 8 bytes of each.
};

struct State {
  int version = 13000;  // Read once, on first use.
  int max_threads = 1024;
  int static_shared = 0;
  std::map<std::string, std::vector<size_t>> parameter_sizes;  // By entry.
  std::map<std::string, CUresult> failures;                    // By function; each happens once.
  bool capturing = false;
  bool busy = false;  // No event has been reached.
  uintptr_t events_made = 0;
  unsigned long long resets = 0;

  bool recording = true;
  std::vector<Launch> launches;
  std::vector<std::string> images;  // Whatever reached the loader.
  std::vector<std::string> stream_calls;
  int shared_opt_in = 0;
  std::map<CUdeviceptr, std::vector<char>> allocations;  // In host memory.
};

State& state();

// The calling thread's, or null.
CUcontext current_context();

}  // namespace stand_in
