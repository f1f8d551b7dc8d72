// Infers a contract for a Rust kernel that has no `signature`, from its parameters' types. The result is ordinary
// contract keys, which are then parsed and checked like any others.
#pragma once

#include "frontends/contract/rows.h"
#include "frontends/rust/oxide_keys.h"
#include "frontends/rust/records.h"

namespace crosswarp::rust {

// The rows of `types` and `constants` in `written`, crossed with the types that #[kernel(..)] lists, if it lists any.
std::vector<Row> rows_of(const Kernel& kernel, const Value& written);

// A copy of `written` for each of its rows, with `generics` added to that row. One with a signature is renamed.
std::vector<Value> instance_contracts(const Value& written, const std::string& name, const Row& generics);

// `written`, narrowed to one row, with its signature and entry added, and its block and grid if it leaves them out.
Value derive_contract(const std::string& name, const Kernel& kernel, const Entry& entry,
                      const Requirements& requirements, const Row& row, Value written);

}  // namespace crosswarp::rust
