// Runs ptxas, through the build cache. One Assembler may serve any number of threads at once. Failures are BuildErrors.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "abi/base/target.h"

namespace crosswarp {

struct Assembled {
  std::string cubin;   // It has a table of source lines, for profilers, but no PTX.
  std::string report;  // What ptxas says of each entry's resources.
};

class Assembler {
 public:
  // An empty path stands for the toolkit's ptxas.
  explicit Assembler(const std::filesystem::path& program);

  int toolkit() const { return toolkit_; }  // 130 is CUDA 13.0.

  // Nothing if this ptxas does not know `target`. `entries` are names between commas, or empty for all. `origin` is
  // what errors call the PTX.
  std::optional<Assembled> assemble(std::string_view ptx, Target target, const std::string& entries,
                                    std::span<const std::string> options, std::string_view origin) const;

  // Reads the PTX without making code. It gives ptxas's errors, which are empty for valid PTX, or nothing if this ptxas
  // does not know `target`.
  std::optional<std::string> errors_in(std::string_view ptx, Target target) const;

 private:
  std::filesystem::path program_;
  int toolkit_ = 0;
};

}  // namespace crosswarp
