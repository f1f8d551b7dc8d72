// The types of expressions: which are floats, and where an integer may become one.
#pragma once

#include <span>

#include "frontends/contract/expression.h"
#include "frontends/contract/program.h"

namespace crosswarp {

// An expression that has been lowered.
struct Number {
  NodeId node = 0;
  bool is_float = false;
  // A `/` between integers, whose rounding shows in this value. Its author may have meant a true division.
  const Expression* quotient = nullptr;
  bool drops_fraction = false;  // That `/` is `1 / n`, or one of two constants that leaves a remainder.
};

// `operation`, applied to its lowered operands. An integer beside a float becomes a float.
Number combine(Program& program, const Expression& operation, std::span<const Number> operands);

// For a value with a `quotient`. `use` completes "but ...": "parameter scale takes a float".
[[noreturn]] void refuse_quotient(const Number& number, std::string_view use);

}  // namespace crosswarp
