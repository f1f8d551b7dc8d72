#include "frontends/contract/keys.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

template <class Type>
const Type& as(const Value& value, std::string_view what, std::string_view wanted) {
  if (!std::holds_alternative<Type>(value.data)) refuse_type(value, what, wanted);
  return std::get<Type>(value.data);
}

// The Levenshtein distance, with one row of the table at a time.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

void refuse_type(const Value& value, std::string_view what, std::string_view wanted) {
  // In the order of Value::data.
  constexpr std::array kKinds{"a boolean", "an integer", "a float", "a string", "a list", "a table"};
  refuse(value.where, "{} is {}, but it must be {}", what, kKinds.at(value.data.index()), wanted);
}

bool as_bool(const Value& value, std::string_view what) { return as<bool>(value, what, "true or false"); }

const std::string& as_string(const Value& value, std::string_view what) {
  return as<std::string>(value, what, "a string");
}

const Value::List& as_list(const Value& value, std::string_view what) { return as<Value::List>(value, what, "a list"); }

const Value::Table& as_table(const Value& value, std::string_view what) {
  return as<Value::Table>(value, what, "a table");
}

void check_keys(const Value::Table& table, const std::vector<std::string_view>& known) {
  for (const Value::Member& member : table) {
    if (std::ranges::count(known, member.key) == 0) {
      const std::string nearest = suggestion(member.key, known);
      refuse(member.where, "unknown key `{}`{}", member.key,
             nearest.empty() ? "; the keys are " + joined(known) : nearest);
    }
    if (find_key(table, member.key) != &member.value) refuse(member.where, "`{}` is given twice", member.key);
  }
}

std::string suggestion(std::string_view word, const std::vector<std::string_view>& candidates) {
  std::string text;
  size_t nearest = std::min<size_t>(word.size() / 2, 3) + 1;
  for (const std::string_view candidate : candidates) {
    if (word.size() >= candidate.size() + nearest) continue;
    if (const size_t distance = edit_distance(word, candidate); distance < nearest) {
      nearest = distance;
      text = formatted("; did you mean `{}`?", candidate);
    }
  }
  return text;
}

}  // namespace crosswarp
