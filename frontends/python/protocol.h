// The JSON that the build exchanges with the Python script that runs Triton, Numba and cuTile: a job of requests goes
// out, and compiled entries come back. crosswarp_kernels/protocol.py is the other end, and the
// two must change together.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp::python {

// A request, compiled for one target. Each word is one of the PTX entry's parameters.
struct ScriptEntry {
  std::string compiler;    // "Triton 3.6.0"
  CompiledEntry entry;     // Without its module and name.
  Module module;           // Without its cubin. It has a target only if it has no PTX.
  std::string cubin_file;  // In the work folder; empty if there is none.

  // What the build is to do to the PTX, since only it has a parser. Each is left out if it is empty or 0.
  std::string name;  // Replaces the entry's name, where that is a part of another name too.
  int max_registers = 0;
  std::string library;  // Is added if the module declares the function that its last statement defines.
};

struct ScriptResult {
  std::vector<std::vector<ScriptEntry>> entries;
  std::vector<ForeignFunction> declarations;
  // In place of those, if the job asked for them or has requests that leave a choice open.
  std::map<std::string, std::vector<Configuration>> configurations;
  std::vector<size_t> open_requests;
};

// It asks for the configurations of the `tuned` functions, if there are any, and else for the code.
// Throws a BuildError for an option or a template argument that a Python kernel cannot take.
std::string write_job(const SourceFile& source, std::span<const Request> requests, const std::set<std::string>& tuned);

// Throws the script's own refusal as a BuildError.
ScriptResult read_result(std::string_view text);

}  // namespace crosswarp::python
