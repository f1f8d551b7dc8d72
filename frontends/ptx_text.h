// Edits to PTX as text. Failures are the lexer's Errors.
#pragma once

#include <string>
#include <string_view>

namespace crosswarp {

// Without what ptxas refuses or what differs between machines: a byte-order mark, comments, carriage returns,
// bytes past ASCII in strings, and the folders in .file. Every token keeps its line.
std::string tidy_ptx(std::string_view ptx);

}  // namespace crosswarp
