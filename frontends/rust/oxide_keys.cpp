#include "frontends/rust/oxide_keys.h"

#include <algorithm>

#include "frontends/contract/keys.h"
#include "frontends/contract/refusal.h"
#include "frontends/contract/targets.h"

namespace crosswarp::rust {
namespace {

constexpr int64_t kOldestMajor = 7;
constexpr int64_t kDynamicSharedAlignment = 1024;  // The macro has asked the code for it.

std::optional<Value::Member> take(Value::Table& table, std::string_view key) {
  const auto found = std::ranges::find(table, key, &Value::Member::key);
  if (found == table.end()) return std::nullopt;
  Value::Member member = std::move(*found);
  table.erase(found);
  return member;
}

int64_t integer_in(const Value& value, std::string_view what, int64_t least, int64_t most) {
  const auto* integer = std::get_if<int64_t>(&value.data);
  if (integer == nullptr) refuse_type(value, what, "an integer");
  if (*integer < least || *integer > most) {
    refuse(value.where, "{} is {}, but it must be {} to {}", what, *integer, least, most);
  }
  return *integer;
}

const Value::List& pair_in(const Value::Member& member) {
  const auto* pair = std::get_if<Value::List>(&member.value.data);
  if (pair == nullptr || pair->size() != 2) refuse(member.value.where, "`{}` takes two integers", member.key);
  return *pair;
}

Target oldest_target(const Value::Member& member) {
  const int64_t major = integer_in(pair_in(member)[0], "a major version", 0, 99);
  const int64_t minor = integer_in(pair_in(member)[1], "a minor version", 0, 9);
  if (major < kOldestMajor) return {};
  return parse_targets({formatted("sm_{}{}", major, minor), member.value.where}).front();
}

void set_shared(Value::Table& table, const Value::Member& from, const Value& bytes) {
  if (find_key(table, "shared") != nullptr) refuse(from.where, "`{}` gives the shared memory again", from.key);
  table.push_back({"shared", from.where, bytes});
}

void require_u32_coordinates(Value::Table& table, const Value::Member& coordinates) {
  const Location& where = coordinates.value.where;
  if (as_string(coordinates.value, "`coordinates`") != "u32") refuse(where, "`coordinates` can only be u32");
  Value::List conditions;
  if (const auto written = take(table, "requires")) {
    std::ranges::copy(one_or_many(written->value), std::back_inserter(conditions));
  }
  // Only x needs the condition: CUDA's limits keep the other axes below 2^32 threads.
  conditions.push_back({"grid.x * block.x <= 4294967296", {where.file, where.line}});
  table.push_back({"requires", coordinates.where, {std::move(conditions), where}});
}

}  // namespace

void translate_oxide_keys(Value& contract, Requirements& requirements) {
  auto& table = std::get<Value::Table>(contract.data);
  if (const auto key = take(table, "domain")) requirements.domain = integer_in(key->value, "`domain`", 1, 3);
  if (const auto key = take(table, "min_compute_capability")) requirements.oldest = oldest_target(*key);
  if (const auto key = take(table, "coordinates")) require_u32_coordinates(table, *key);
  if (const auto key = take(table, "dynamic_shared")) set_shared(table, *key, key->value);
  if (const auto key = take(table, "dynamic_shared_range")) set_shared(table, *key, pair_in(*key)[1]);
  if (const auto key = take(table, "dynamic_shared_alignment")) {
    integer_in(key->value, "`dynamic_shared_alignment`", 1, kDynamicSharedAlignment);
  }
}

}  // namespace crosswarp::rust
