// A kernel's or an operator's contract, parsed from its keys. docs/contracts.md describes the keys.
//
// Parsing checks each key's syntax and the names that it defines. Expressions stay unevaluated until a row of `types`
// and `constants` is chosen (request.h, lower.h). The results are plain values, and errors are BuildErrors.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "frontends/contract/domain.h"
#include "frontends/contract/entry.h"
#include "frontends/contract/rows.h"
#include "frontends/contract/signature.h"
#include "frontends/contract/steps.h"

namespace crosswarp {

struct Let {
  std::string name;
  Location where;
  Expression value;
};

// One item of `globals`: a device variable, and the index of the parameter that fills it.
struct Filling {
  std::string variable;
  Location where;
  uint16_t parameter = 0;
};

// One item of `partition`: the index of an output, and its tile's size on each axis.
struct Tiled {
  uint16_t parameter = 0;
  Location where;
  std::vector<Expression> sizes;
};

// How a kernel is compiled. A contract inherits what it does not set itself.
struct Settings {
  std::vector<Target> targets;
  Value::Table options;
  std::vector<Link> links;
  bool ships_ptx = true;
  bool has_default_targets = false;  // Nobody wrote `targets`.
};

struct Contract {
  Signature signature;
  EntryCall entry;
  std::vector<Let> lets;
  std::vector<Expression> block;  // Empty where the compiled code fixes it.
  std::vector<Expression> grid;
  bool grid_counts_threads = false;  // `grid` was given as `threads`.
  std::vector<Tiled> partition;      // In place of `grid`.
  std::optional<Expression> shared;
  std::vector<Expression> cluster;
  bool cooperative = false;
  std::vector<Filling> globals;
  std::vector<Expression> conditions;  // Of `requires`.
  std::vector<Pair> inplace;
  std::vector<Domain> domains;  // Of `check`.
  std::vector<Row> rows;        // At least one.
  Settings settings;
  bool is_private = false;
  std::string backward;
  bool can_ask_source = false;  // What it does not define may be a constant of its source.
  bool is_configured = false;   // Its rows have been crossed with its source's configurations.
  // An operator has these in place of an entry and a launch.
  std::vector<Declaration> temporaries;
  std::vector<WrittenStep> steps;
};

// `value` is a table with the keys of a [[kernel]] but `source`.
Contract parse_contract(const Value& value, const Settings& inherited);

// `value` is an [[operator]] table.
Contract parse_operator(const Value& value);

// Returns `inherited`, overridden by the table's `targets`, `ptx`, `options` and `link`. Options are merged key by key.
Settings parse_settings(const Value::Table& table, Settings inherited);

}  // namespace crosswarp
