// Parses a contract's `signature`, such as `scale(x: f32[n], y: out f32[n], a: f32 = 1)`. Dtypes and dims stay as
// written, since they may depend on the row of `types` and `constants`. Errors are BuildErrors.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frontends/contract/expression.h"

namespace crosswarp {

// One parameter of a signature.
struct Declaration : Parameter {
  Location where;
  std::string type;  // A dtype, or a name from `types`.
  Location type_where;
  bool batch = false;  // Its dims begin with `...`, which is not among `dims`.
  std::vector<Expression> dims;
  Layout layout = Layout::Contiguous;
  uint32_t align = 1;
  bool index32 = false;
  bool index64 = false;  // The author asserts that no offset wraps, whatever the build's proof finds.
  bool zeroed = false;
};

// The axis that has this dim. With `...`, only the end of the shape is at a known place, so it is negative.
inline int64_t axis_of(const Declaration& tensor, size_t dim) {
  return static_cast<int64_t>(dim) - (tensor.batch ? std::ssize(tensor.dims) : 0);
}

struct Signature {
  std::string name;
  std::string text;
  Location where;
  std::vector<Declaration> parameters;

  std::optional<uint16_t> index_of(std::string_view parameter) const;
};

Signature parse_signature(const Value& value);

// One tensor, written as in a signature.
Declaration parse_temporary(const Value& value);

// "in", "out", "inout", "atomic" or "scalar".
std::string_view name_of(Mode mode);

// `true` and `false`, which Python spells `True` and `False`.
std::optional<bool> boolean_named(std::string_view name);

}  // namespace crosswarp
