#pragma once

#include <string>
#include <vector>

#include "frontends/contract/signature.h"

namespace crosswarp {

struct EntryArgument {
  std::string keyword;  // Empty if it is passed by position.
  Location where;
  Expression value;
};

// A contract's `entry`: the device function, and what it is passed.
struct EntryCall {
  std::string function;
  Location where;
  std::vector<Expression> template_arguments;
  std::vector<EntryArgument> arguments;
};

// Without parentheses, it is passed the signature's arguments.
EntryCall parse_entry(const Value& value, const Signature& signature);

// The signature's name and arguments.
EntryCall implied_entry(const Signature& signature);

}  // namespace crosswarp
