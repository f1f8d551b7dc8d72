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
};

struct Finished {
  int status = 0;      // 128 plus the signal, if one ended it.
  std::string output;  // Standard output and standard error together.
};

// Throws a BuildError only if the program cannot be started.
Finished run(const Command& command);

}  // namespace crosswarp
