// Writes the parts of a contract that go to a C++ compiler as text, with the contract's own names filled in. A dtype
// keeps the contract's name for it. Errors are Refusals.
#pragma once

#include "frontends/contract/scope.h"

namespace crosswarp {

// `written` is a type or a constant expression. A name that is known only at launch is refused.
std::string cpp_text(Scope& scope, const Value& written);

// For an expression of the contract's that goes to the compiler. C++ may read it otherwise, as it does `-7 / 2`.
void ask_to_confirm(Scope& scope, const Expression& value);

// Refuses any of those whose answer, in `row`, is not the contract's own value.
void confirm_answers(Scope& scope, const Row& row);

}  // namespace crosswarp
