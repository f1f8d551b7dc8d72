// Maps a line of a package's PTX to the file and line of the user's source, for messages.
//
// The build has already reduced each chain of inlined calls to the frames that are the user's own
// (frontends/passes/tidy.h), as a .loc for each on one line, outermost first. A module with one .file and no .loc was
// written as PTX, and is its own source. A SourceLines never changes, so any thread may use it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "abi/ptx/syntax.h"

namespace crosswarp::ptx {

class SourceLines {
 public:
  // Keeps no reference to `module`, whose bodies may be deferred.
  explicit SourceLines(const Module& module);

  // "kernels/scale.cu:12", or "line 40 of the PTX" where the module does not say.
  std::string at(int ptx_line) const;
  // The first of those forms, or nothing.
  std::optional<std::string> source_at(int ptx_line) const;
  // What `at` gives, and then each call that it was inlined at.
  std::vector<std::string> chain_at(int ptx_line) const;

 private:
  std::vector<std::string> sources_at(int ptx_line) const;
  void add(const Statement& statement);

  std::map<uint64_t, std::string> files_;
  std::map<int, std::vector<Position>> places_;  // By the first PTX line that each holds for.
  bool has_loc_ = false;
};

// A path as the string of a .file, with its quotes. ptxas takes only ASCII, so other bytes are written as in a URL.
std::string quote_path(std::string_view path);

}  // namespace crosswarp::ptx
