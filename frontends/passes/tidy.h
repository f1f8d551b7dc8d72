// The first pass over any compiler's PTX. It takes out what ptxas refuses or what differs between machines: a
// byte-order mark, bytes past ASCII in strings, and all debugging data but the lines of the user's own sources, which
// abi/ptx/lines.h reads. Every token keeps its line, and nothing that names this machine remains.
//
// Like every pass it keeps no state, so any thread may call it. Failures are Errors that begin "line N: ".
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "abi/ptx/syntax.h"
#include "frontends/frontend.h"

namespace crosswarp {

// The name that a package gives to a file that a compiler named. Nothing for a library's file.
using UsersPath = std::function<std::optional<std::string>(const std::string& path)>;

// Each .loc becomes one for each of its inlined frames that is the user's, all on its line and the innermost last.
// Without such a frame it becomes the outermost, whose file is named without its folder. The .file directives move to
// the end, and debugging sections and labels are dropped. A .loc, .file or .section that cannot be read is refused. The
// tree refers to `written`.
ptx::Module parse_and_tidy(std::string_view written, const UsersPath& users_path);

// For an absolute path. A file is the user's if it is in the source's folder or the project's, and not installed there.
std::optional<std::string> path_in_project(const SourceFile& source, const std::filesystem::path& path);

}  // namespace crosswarp
