// The values that `crosswarp check` may make up for one name: `17`, `0..n`, `0..n:sorted`, `0..n,-100`, `nan`.
#pragma once

#include <optional>
#include <string>

#include "abi/contract/calls/case.h"
#include "frontends/contract/expression.h"

namespace crosswarp {

struct Domain {
  std::string name;
  std::string text;
  Expression low;
  std::optional<Expression> high;  // Not included. Without it, `low` is the only value.
  calls::Order order = calls::Order::kAny;
  std::optional<Expression> exception;  // One more value, which some elements have.
};

// The variant's hint for a domain has this key, followed by the name.
inline constexpr std::string_view kDomainHint = "check.";

// `value` is a string, a number or a boolean.
Domain parse_domain(const std::string& name, const Value& value);

// Refuses a domain that cannot describe the elements of a tensor, or else one number, of this dtype.
void check_domain(const Domain& domain, DType dtype, bool is_tensor);

}  // namespace crosswarp
