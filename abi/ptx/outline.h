// What the loader checks of a PTX module: its version, its target, and where each entry's parameters lie.
//
// This is the only reading of PTX on the way to a GPU launch. It parses the prototypes of entries, and skips everything
// else without building a tree. An Outline keeps no reference to the source, and any thread may read one.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abi/base/target.h"
#include "abi/ptx/syntax.h"

namespace crosswarp::ptx {

struct EntryParameter {
  std::string name;
  std::string type;  // "u64", "f32", "b8": of one element, if it is an array.
  bool is_array = false;
  uint32_t offset = 0;
  uint32_t size = 0;
  uint32_t alignment = 1;
};

struct Entry {
  std::string name;
  int line = 0;
  std::vector<EntryParameter> parameters;
  std::optional<Shape> required_block;    // .reqntid
  std::optional<Shape> max_block;         // .maxntid, of which only the product is a limit.
  std::optional<Shape> required_cluster;  // .reqnctapercluster
};

class Outline {
 public:
  Outline() = default;
  explicit Outline(std::vector<Entry> entries);

  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(std::string_view name) const;

  int version = 0;  // 90 is ISA 9.0.
  Target target;

 private:
  std::vector<Entry> entries_;
  std::map<std::string, size_t, std::less<>> places_;
};

// Failures are Errors whose message begins "line N: ".
Outline read_outline(std::string_view source);

}  // namespace crosswarp::ptx
