// Reads rustc's command lines, as Cargo writes them.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "abi/base/format.h"

namespace crosswarp::rust {

// The option at `next`, and its value if it is one of `with_value`, whose values may be the next argument. Moves past
// them. The name of a -C option's own setting is given with dashes.
inline std::pair<std::string, std::string> take_option(std::span<const std::string> arguments, size_t& next,
                                                       std::span<const std::string_view> with_value) {
  const std::string& word = arguments[next++];
  for (const std::string_view option : with_value) {
    const std::string name(option == "--codegen" ? "-C" : option);
    const std::string prefix = formatted("{}{}", option, option.starts_with("--") ? "=" : "");
    const bool is_apart = word == option && next < arguments.size();
    if (!is_apart && !word.starts_with(prefix)) continue;
    std::string value = is_apart ? arguments[next++] : word.substr(prefix.size());
    if (name == "-C") std::ranges::replace(value.begin(), std::ranges::find(value, '='), '_', '-');
    return {name, value};
  }
  return {word, ""};
}

// For a -C option that is on or off, such as `debug-assertions=no`.
inline bool is_switched_on(std::string_view option) {
  return !option.ends_with("=n") && !option.ends_with("=no") && !option.ends_with("=off") &&
         !option.ends_with("=false");
}

// Whether a -C option controls only how machine code is made.
inline bool is_code_option(std::string_view value) {
  constexpr std::array<std::string_view, 16> kPrefixes{
      "opt-level", "debuginfo",          "split-debuginfo", "strip",       "codegen-units", "embed-bitcode",  "lto",
      "link",      "metadata",           "extra-filename",  "incremental", "target-",       "prefer-dynamic", "rpath",
      "profile-",  "instrument-coverage"};
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return value.starts_with(prefix); });
}

}  // namespace crosswarp::rust
