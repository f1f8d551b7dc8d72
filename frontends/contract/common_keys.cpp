#include "frontends/contract/common_keys.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "frontends/contract/keys.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

// Each use is a copy, so a small file could otherwise ask for a great deal of memory.
constexpr size_t kMaxCopiedBytes = size_t{1} << 26;

size_t weight_of(const Value& value) {
  size_t bytes = sizeof(Value::Member);
  if (const auto* text = std::get_if<std::string>(&value.data)) bytes += text->size();
  if (const auto* list = std::get_if<Value::List>(&value.data)) {
    for (const Value& item : *list) bytes += weight_of(item);
  } else if (const auto* table = std::get_if<Value::Table>(&value.data)) {
    for (const Value::Member& member : *table) bytes += member.key.size() + weight_of(member.value);
  }
  return bytes;
}

bool gives_grid(std::string_view key) { return key == "grid" || key == "threads" || key == "partition"; }

// A later key replaces an earlier one, except that tables merge and conditions add up.
void lay_over(const Value::Table& later, Value::Table& keys, bool is_contract = true) {
  if (is_contract && std::ranges::any_of(later, gives_grid, &Value::Member::key))
    std::erase_if(keys, [](const Value::Member& it) { return gives_grid(it.key); });
  std::map<std::string, size_t> places;
  for (size_t i = 0; i < keys.size(); ++i) places.emplace(keys[i].key, i);
  for (const Value::Member& member : later) {
    const auto place = places.find(member.key);
    if (place == places.end()) {
      keys.push_back(member);
      continue;
    }
    Value& earlier = keys[place->second].value;
    auto* table = std::get_if<Value::Table>(&earlier.data);
    if (is_contract && member.key == "requires") {
      Value::List all(one_or_many(earlier).begin(), one_or_many(earlier).end());
      std::ranges::copy(one_or_many(member.value), std::back_inserter(all));
      earlier.data = std::move(all);
    } else if (table != nullptr && std::holds_alternative<Value::Table>(member.value.data)) {
      lay_over(std::get<Value::Table>(member.value.data), *table, false);
    } else {
      keys[place->second] = member;
    }
  }
}

class CommonKeys {
 public:
  explicit CommonKeys(const Value* common) {
    if (common == nullptr) return;
    for (const auto& [name, where, keys] : as_table(*common, "[common]")) {
      if (const Value* use = find_key(as_table(keys, formatted("[common.{}]", name)), "use"))
        refuse(use->where, "[common.{}] may not `use` another; name both where it is used", name);
      tables_[name] = &keys;
    }
  }

  Value expanded(const Value& written) {
    const auto* own = std::get_if<Value::Table>(&written.data);
    const Value* use = own != nullptr ? find_key(*own, "use") : nullptr;
    if (use == nullptr) return written;
    Value::Table keys;
    for (const Value& name : one_or_many(*use)) lay_over(named(name), keys);
    lay_over(*own, keys);
    std::erase_if(keys, [](const Value::Member& it) { return it.key == "use"; });
    return {std::move(keys), written.where};
  }

 private:
  const Value::Table& named(const Value& name) {
    const std::string& text = as_string(name, "a name in `use`");
    const auto found = tables_.find(text);
    if (found == tables_.end()) {
      const auto names = std::views::keys(tables_);
      refuse(name.where, "there is no [common.{}]{}", text, suggestion(text, {names.begin(), names.end()}));
    }
    copied_ += weight_of(*found->second);
    if (copied_ > kMaxCopiedBytes)
      refuse(name.where, "`use` has copied more than {} MiB of keys", kMaxCopiedBytes >> 20);
    return std::get<Value::Table>(found->second->data);
  }

  std::map<std::string_view, const Value*> tables_;
  size_t copied_ = 0;
};

}  // namespace

Value with_common_keys(const Value& tables, const Value* common) {
  CommonKeys keys(common);
  Value::List expanded;
  for (const Value& table : one_or_many(tables)) expanded.push_back(keys.expanded(table));
  return {std::move(expanded), tables.where};
}

}  // namespace crosswarp
