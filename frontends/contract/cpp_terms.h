// Finds where a piece of C++ ends among a contract's tokens: a name such as `Traits<T>::kThreads`, or a template
// argument. Only brackets are matched. The source's compiler gives the text its meaning. Errors are Refusals.
#pragma once

#include "frontends/contract/scanner.h"

namespace crosswarp {

// Takes a name that has namespaces or template arguments, with any call of it, or else a `sizeof` or `alignof` of more
// than a bare name. It takes nothing, and is false, if something else comes next.
bool accept_cpp_name(Scanner& scanner);

// The same for a template argument that is no expression of a contract, such as `Traits<64, float>` or `unsigned int`.
bool accept_cpp_argument(Scanner& scanner);

}  // namespace crosswarp
