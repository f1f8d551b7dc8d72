// What is left of a Rust file once its conditions are decided: those of `cfg`, `cfg!`, `cfg_select!` and `cfg_if!`.
#pragma once

#include <string>

#include "cli/module/conditions.h"

namespace crosswarp::hosting {

// The tokens [begin, end), with a space after each.
std::string spelled(const Tokens& tokens, size_t begin, size_t end);

// Its tokens, spelled so. The only attributes left are the `repr`s that a `cfg_attr` gives. A predicate that names the
// GPU is decided by `on_gpu`, and any other by `conditions`.
std::string as_compiled(const Tokens& tokens, const Conditions::Lines& conditions, const Conditions::Lines& on_gpu);

}  // namespace crosswarp::hosting
