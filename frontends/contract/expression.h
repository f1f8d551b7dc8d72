// Parses a contract's expressions into trees. Nesting is limited, so that whatever walks a tree may recurse. Failures
// are BuildErrors.
#pragma once

#include <string>
#include <vector>

#include "abi/contract/model.h"
#include "frontends/contract/scanner.h"

namespace crosswarp {

// An expression as written. Its names mean nothing until a Scope lowers it.
struct Expression {
  enum class Kind : uint8_t {
    kInteger,
    kFloat,
    kString,  // Its value is in `name`.
    kName,
    kSource,  // Its text is C++, which only the source's compiler can read.
    kSizeof,  // Of `name`.
    kTensor,  // `op` of tensor `name`, with the axis in `integer`.
    kTile,    // A size of that tensor's tile, with the axis in `integer`.
    kBlock,   // These two have their axis in `integer`.
    kGrid,
    kApply,  // `op` of `operands`.
  };

  Kind kind = Kind::kInteger;
  Op op = Op::Constant;
  std::string name;
  int64_t integer = 0;
  double real = 0;
  std::vector<Expression> operands;
  bool is_slash = false;  // A Divide that is written `/`, and so rounds down only between integers.
  int height = 1;
  std::string text;
  Location where;
};

// The expression that is just this name.
inline Expression bare_name(const std::string& name, const Location& where) {
  return {.kind = Expression::Kind::kName, .name = name, .text = name, .where = where};
}

Expression parse_expression(Scanner& scanner);

// Stops before a comparison.
Expression parse_template_argument(Scanner& scanner);

// A string that is one expression, or a number.
Expression parse_expression(const Value& value, std::string_view what);

}  // namespace crosswarp
