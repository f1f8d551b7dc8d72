// Makes a `cfg` in the user's crate mean on the GPU what it means on the host.
//
// The GPU's compiler is given all of the host's conditions, but cannot be made to drop its own. Those that name the
// GPU, such as `target_arch = "nvptx64"`, stay true, and tell the sides apart. The others are hidden from the code.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "cli/module/excerpt.h"

namespace crosswarp::hosting {

// As rustc prints them: `unix`, or `panic="unwind"`.
using Conditions = std::set<std::string>;

// An empty excerpt, in which what the GPU's target sets without naming the GPU is false unless the host has it too.
Excerpt excerpt_under(const Conditions& hosts, const Tokens& tokens);

// The place in [begin, end) of a condition such as `target_arch = "x86_64"`, if another there gives that key the GPU's
// value. Such code takes the two for alternatives, but on the GPU both are true.
std::optional<size_t> false_alternative_in(const Conditions& hosts, const Tokens& tokens, size_t begin, size_t end);

}  // namespace crosswarp::hosting
