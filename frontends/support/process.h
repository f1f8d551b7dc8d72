// Runs compilers and other tools as child processes, and captures their output. Any thread may call `run`.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace crosswarp {

// No shell is involved, so arguments stay text.
struct Command {
  std::filesystem::path program;
  std::vector<std::string> arguments;
  std::filesystem::path directory;                 // Empty: this process's.
  std::map<std::string, std::string> environment;  // On top of this process's.
  bool has_fixed_addresses = false;  // Asks the system not to randomise them, which a container may refuse.
};

struct Finished {
  int status = 0;      // 128 plus the signal, if one ended it.
  std::string output;  // Standard output and standard error together.
};

// Runs the command to its end. A non-zero status is returned, not thrown: a BuildError means that the program could not
// be started, or was interrupted. At most one program runs for each core, and other callers wait. However
// this process ends, the programs that it ran end with it, and so do theirs.
Finished run(const Command& command);

// While one lives, a signal that would end this process makes `run` kill its program and throw instead, so that
// folders are removed on the way out. Its destructor then ends the process by that signal.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();
};

}  // namespace crosswarp
