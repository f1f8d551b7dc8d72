// Reads numbers out of compilers' messages.
#pragma once

#include <algorithm>
#include <charconv>
#include <memory>
#include <string_view>

namespace crosswarp {

// The number that `text` begins with, after any spaces, or 0.
inline int leading_number(std::string_view text) {
  int number = 0;
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), number);
  return number;
}

}  // namespace crosswarp
