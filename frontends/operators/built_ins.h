// The built-in steps: fill, copy, scale and sum.
//
// The runtime knows none of them. Each use is compiled into its package as a private kernel, from PTX and contracts
// that are generated for its dtypes, so it is checked, proved and run as any other kernel is.
#pragma once

#include <array>
#include <set>

#include "frontends/operators/known.h"

namespace crosswarp {

inline constexpr std::array<std::string_view, 4> kBuiltInNames{"fill", "copy", "scale", "sum"};

struct BuiltIn {
  enum class Kind : uint8_t { kFill, kCopy, kScale, kSum };

  Kind kind = Kind::kFill;
  DType x = DType::F32;  // For fill, that of its value.
  DType y = DType::F32;
  DType by = DType::F32;  // Of scale.
  bool by_is_tensor = false;
  std::optional<size_t> rank;   // Of y, if it is known.
  std::optional<int64_t> axis;  // Of sum, if it is known.

  auto operator<=>(const BuiltIn&) const = default;

  // One that no author would choose.
  std::string kernel_name() const;
  // An entry takes a size and strides for this many of y's axes, so one serves every lower rank too.
  std::string entry_name(size_t axes) const;
};

// In their order. Empty if there is no such step.
std::vector<Parameter> built_in_parameters(std::string_view name);

// `arguments` go with those parameters. Throws a Refusal if the step cannot take them.
BuiltIn built_in_for(const WrittenStep& step, std::span<const Known> arguments);

// A module with all their entries, and a table with the keys of a [[kernel]] for each of their overloads.
struct BuiltInSource {
  std::string ptx;
  std::vector<Value> contracts;
};

BuiltInSource built_in_source(const std::set<BuiltIn>& built_ins);

}  // namespace crosswarp
