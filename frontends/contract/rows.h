// Expands a contract's `types` and `constants` into rows. A row gives each of their names one value, and is compiled as
// one variant. Counts and sizes are limited, since a cross product can be huge. Errors are Refusals.
#pragma once

#include <string>
#include <vector>

#include "frontends/frontend.h"

namespace crosswarp {

struct NamedConstant {
  std::string name;
  Location where;
  Constant value;
  bool is_answer = false;  // The source gave it, and `name` is the text of a Question.
};

using Row = std::vector<NamedConstant>;

// The cross product of `types` and `constants`, with the first name written varying slowest. Either may be null, and
// there is always at least one row.
std::vector<Row> parse_rows(const Value* types, const Value* constants);

// How many rows `parse_rows` would give, capped at kMaxRows. It makes none, and never throws.
size_t count_rows(const Value* types, const Value* constants);

const Constant* find_constant(const Row& row, std::string_view name);

// The constant as a contract would write it, where a dtype is a string.
Value as_written(const Constant& constant, const Location& where);

// "T=f32, BLOCK=1024", without the answers.
std::string label_of(const Row& row);

}  // namespace crosswarp
