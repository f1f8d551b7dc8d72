// Joins a Rust kernel's #[constant] statics to its contract's `globals`.
#pragma once

#include <set>

#include "frontends/rust/records.h"

namespace crosswarp::rust {

// One for each of the request's `globals`. It refuses a kernel whose markers name a constant that those leave out.
std::vector<SourceVariable> filled_constants(const Records& records, const Request& request,
                                             const std::set<std::string>& markers);

}  // namespace crosswarp::rust
