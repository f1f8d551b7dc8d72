// A libcuda.so.1 that runs nothing. It records what it is asked, and fails when it is told to.
#pragma once

#include <cuda.h>

#include <array>
#include <map>
#include <string>
#include <vector>

#include "tests/runtime/stand_in_contexts.h"

namespace stand_in {

// The capabilities of its devices, by ordinal.
inline constexpr std::array kCapabilities{90, 80, 86, 100, 70, 75, 110};

// The address of every variable.
inline constexpr CUdeviceptr kVariable = 0x400'0000'0000;

struct Launch {
  std::string entry;
  std::string image;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared;
  CUstream stream;
  CUcontext context;
  int device;
  std::vector<uint64_t> parameters;  // The first 8 bytes of each.
  bool is_early = false;
  uint64_t graph = 0;  // The kept graph that ran it, by a number that is never reused.
};

struct State {
  int version = 13000;  // Read once, on first use.
  int max_threads = 1024;
  int static_shared = 0;
  std::map<std::string, std::vector<size_t>> parameter_sizes;  // By entry.
  std::map<std::string, CUresult> failures;                    // By function; each happens once.
  bool capturing = false;                                      // On every stream but those that the library made.
  bool busy = false;                                           // No event has been reached.
  bool cannot_record = false;
  uintptr_t events_made = 0;
  unsigned long long resets = 0;

  bool recording = true;
  std::vector<Launch> launches;
  std::vector<std::string> images;  // Whatever reached the loader.
  std::vector<std::string> stream_calls;
  std::vector<CUcontext> recorded_in;               // The stream's context, for each event recorded.
  std::vector<CUcontext> replays;                   // Where each graph that was launched had been captured.
  int executables = 0;                              // Of captured graphs.
  std::vector<std::vector<size_t>> captured_after;  // For each step of a capture, the launches that it follows.
  int refusals = 0;  // Of questions that have no answer, each of which compute-sanitizer would report.
  std::vector<std::pair<CUdeviceptr, size_t>> cleared;
  std::vector<std::pair<CUhostFn, void*>> user_objects;  // Of the graph being captured.
  int shared_opt_in = 0;
  std::array<uint64_t, 16> last_map{};  // The last tensor map that was launched. It is encoded with every bit set.
  std::map<CUdeviceptr, std::vector<char>> allocations;  // In host memory.
};

State& state();

// How many executables of one node have been made.
int count_kept_graphs();

// Stops capturing, and runs the destructors of the graph's user objects.
void destroy_captured_graph();

}  // namespace stand_in
