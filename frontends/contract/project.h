// Parses crosswarp.toml: the package's name and version, and its kernels and operators. It opens no file,
// and errors are BuildErrors.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/contract/contract.h"

namespace crosswarp {

inline constexpr std::string_view kProjectFile = "crosswarp.toml";
inline constexpr size_t kMaxProjectBytes = size_t{1} << 20;

// One [[kernel]] table.
struct Listing {
  Location table;
  std::string source;
  Location where;                    // Of `source`.
  std::optional<Contract> contract;  // Without one, it takes every contract that is written in the source.
  Settings settings;                 // What those contracts inherit.
};

struct Project {
  std::string name;
  std::string version;
  std::vector<Listing> listings;
  std::vector<std::pair<Location, Contract>> operators;  // Each with its table's place.
  Settings settings;                                     // The package's own.
};

// `text` is that of a crosswarp.toml.
Project parse_project(std::string_view text);

}  // namespace crosswarp
