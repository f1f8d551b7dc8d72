// What a path means in a crate's modules, as far as that can be told without expanding a macro.
#pragma once

#include "cli/module/items.h"

namespace crosswarp::hosting {

bool begins_path(const Tokens& tokens, size_t at);
// The path that begins at `at`, which moves to its last segment.
Path path_at(const Tokens& tokens, size_t& at);

// A type, a trait or a module of the crate's, or null.
Item* resolve(Module& module, const Path& path);
// The scope of such a module, or null.
Module* scope_at(Module& module, const Path& path);
// The module's own scope, and those that its globs lead to, directly or not.
std::vector<Module*> visible_scopes(Module& module);
// The path with its first segment replaced by what imports that.
Path spelled_out(Module& module, Path path);

// Whether a whole path is of the part of `std` or of `crosswarp` that the GPU has not.
bool is_hosts(const Path& path);

// Whether the tokens name something that the GPU has not: the heap, the system, or the host's side of `crosswarp`.
bool needs_host(Module& module, size_t begin, size_t end);

}  // namespace crosswarp::hosting
