// Typed access to the Values of a contract. Each function throws a Refusal at the value if it has the wrong type, and
// otherwise returns a reference into it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontends/support/value.h"

namespace crosswarp {

// `what` names the value in a refusal: "`block`".
[[noreturn]] void refuse_type(const Value& value, std::string_view what, std::string_view wanted);
bool as_bool(const Value& value, std::string_view what);
const std::string& as_string(const Value& value, std::string_view what);
const Value::List& as_list(const Value& value, std::string_view what);
const Value::Table& as_table(const Value& value, std::string_view what);

// Refuses a key that is unknown or repeated.
void check_keys(const Value::Table& table, const std::vector<std::string_view>& known);

// "; did you mean `threads`?", or nothing if no candidate is close.
std::string suggestion(std::string_view word, const std::vector<std::string_view>& candidates);

}  // namespace crosswarp
