// The words in which a manifest's validation refuses it. Each throws a kPackage error.
#pragma once

#include <string_view>

#include "abi/base/error.h"

namespace crosswarp::validation {

template <class... Args>
void require(bool holds, std::format_string<const Args&...> format, const Args&... arguments) {
  if (!holds) fail(Code::kPackage, format, arguments...);
}

inline void require_count(std::string_view what, size_t count, size_t least, size_t most) {
  require(count >= least && count <= most, "it has {} {}, but {} to {} are allowed", count, what, least, most);
}

template <class Enum>
void require_known(std::string_view what, Enum value, Enum last) {
  require(value <= last, "{} {} is unknown", what, static_cast<int>(value));
}

template <class Items, class Check>
void each(std::string_view list, const Items& items, Check check) {
  for (size_t i = 0; i < items.size(); ++i) {
    within([&] { return formatted("{}[{}]", list, i); }, [&] { check(items[i], i); });
  }
}

}  // namespace crosswarp::validation
