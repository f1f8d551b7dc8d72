// A PTX module's functions and variables, and how they use each other.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string_view>

#include "abi/ptx/syntax.h"

namespace crosswarp {

struct Symbol {
  enum class Kind : uint8_t { kFunction, kConstant, kGlobal, kShared };

  Kind kind = Kind::kFunction;
  bool is_extern = false;
  bool has_body = false;  // For a variable, an initialiser.
  uint64_t bytes = 0;
  // False only if its address is used for nothing but loads.
  bool may_be_written = false;
  std::set<std::string_view> uses;  // The symbols that its body names.

  // Whether it is a `__constant__` or `__device__` variable, which outlives a launch.
  bool is_variable() const { return kind == Kind::kConstant || kind == Kind::kGlobal; }
};

using Symbols = std::map<std::string_view, Symbol>;

// The names are views of the source of `module`, whose bodies are parsed.
Symbols read_symbols(const ptx::Module& module);

// Whether a variable may change, so that two copies of the module would differ.
bool has_state(const Symbols& symbols);

// `roots`, and whatever they use, directly or not.
std::set<std::string_view> reachable_from(std::set<std::string_view> roots, const Symbols& symbols);

}  // namespace crosswarp
