// Parses an operator's `steps`. Their names mean nothing until they are lowered. Errors are Refusals.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frontends/contract/expression.h"

namespace crosswarp {

struct WrittenView {
  ViewKind kind;
  int32_t axis = 0;
  std::vector<std::optional<Expression>> operands;  // As a ViewOp's nodes. Only a slice leaves any out.
  Location where;
};

struct WrittenArgument {
  std::string keyword;  // Empty if it is passed by position.
  std::string text;
  Location where;
  Expression value;  // For a tensor or None, a bare name.
  std::vector<WrittenView> views;
};

// As an OperatorStep is.
struct WrittenStep {
  StepKind kind = StepKind::Call;
  std::string text;
  Location where;
  std::string name;          // Of the callee, or of the counter.
  bool is_built_in = false;  // It is written `::name`, so no kernel of the package stands for it.
  std::vector<WrittenArgument> arguments;
  std::vector<Expression> expressions;  // The condition, or the two ends of the range.
  size_t body = 0;
};

// In written order, each `if` and `for` before the steps inside it.
std::vector<WrittenStep> parse_steps(const Value& value);

}  // namespace crosswarp
