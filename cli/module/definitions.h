// The definitions in a dependency's file, at any depth, in a form in which two builds' can be compared.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/module/tokens.h"

namespace crosswarp::hosting {

struct Definition {
  enum class Kind : uint8_t { kItem, kImport, kTraitImpl };

  Kind kind = Kind::kItem;
  std::string name;
  std::string handle;  // What other code must name to reach it: its type if it is in an `impl`, or else its name.
  std::string text;
  std::string shape;  // Of code: its text without its numbers. Two of one shape can differ only in their values.
  std::string value;  // What must be the same in two of one name and shape.
  bool is_public = true;
  std::set<std::string> words;  // With its strings, and with each `a::b`.
};

// `tokens` are those that as_compiled gives. A call of a macro among items counts as a definition of that macro.
std::vector<Definition> definitions_in(const Tokens& tokens);

}  // namespace crosswarp::hosting
