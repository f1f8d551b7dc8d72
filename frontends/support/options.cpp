#include "frontends/support/options.h"

#include <algorithm>

namespace crosswarp {
namespace {

struct Shown {
  std::string operator()(const std::string& text) const { return formatted("\"{}\"", text); }
  std::string operator()(const Value::List& /*list*/) const { return "a list"; }
  std::string operator()(const Value::Table& /*table*/) const { return "a table"; }
  std::string operator()(double number) const { return formatted("the float {}", number); }
  std::string operator()(auto scalar) const { return formatted("{}", scalar); }
};

}  // namespace

Options::Options(const Request& request, std::string_view language, const std::vector<std::string_view>& known)
    : request_(request) {
  for (const Value::Member& option : request.options) {
    if (std::ranges::find(known, option.key) != known.end()) continue;
    fail_at(option.where, "{}: unknown option '{}'; {} takes {}", request.kernel, option.key, language,
            known.empty() ? "none" : joined(known));
  }
}

std::optional<int64_t> Options::computed(std::string_view key) const {
  const auto found = request_.computed_options.find(key);
  if (found == request_.computed_options.end()) return std::nullopt;
  if (const auto* error = std::get_if<std::string>(&found->second)) throw BuildError(*error);
  return std::get<int64_t>(found->second);
}

std::optional<bool> Options::boolean(std::string_view key) const {
  const Value* value = find(key);
  if (value == nullptr) return std::nullopt;
  if (const auto number = computed(key)) return *number != 0;
  if (!std::holds_alternative<bool>(value->data)) refuse(key, *value, "true or false");
  return std::get<bool>(value->data);
}

std::optional<int64_t> Options::integer(std::string_view key, int64_t min, int64_t max) const {
  const Value* value = find(key);
  if (value == nullptr) return std::nullopt;
  const std::optional<int64_t> result = computed(key);
  const Value given = result ? Value{*result, value->where} : *value;
  const auto* number = std::get_if<int64_t>(&given.data);
  if (number == nullptr || *number < min || *number > max) {
    refuse(key, given, formatted("an integer from {} to {}", min, max));
  }
  return *number;
}

std::vector<Options::Text> Options::texts(std::string_view key) const {
  const Value* value = find(key);
  if (value == nullptr) return {};
  std::vector<Text> texts;
  for (const Value& item : one_or_many(*value)) {
    if (!std::holds_alternative<std::string>(item.data)) refuse(key, item, "a string or a list of strings");
    texts.push_back({std::get<std::string>(item.data), item.where});
  }
  return texts;
}

void Options::refuse(std::string_view key, const Value& found, std::string_view wanted) const {
  fail_at(found.where, "{}: option {} is {}, but it must be {}", request_.kernel, key, std::visit(Shown{}, found.data),
          wanted);
}

}  // namespace crosswarp
