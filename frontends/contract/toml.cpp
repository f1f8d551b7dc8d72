#include "frontends/contract/toml.h"

#include <algorithm>
#include <tuple>

#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 16
#include <toml++/toml.h>

namespace crosswarp {
namespace {

constexpr int kMaxDepth = TOML_MAX_NESTED_VALUES;
// toml++ does not bound the depth of dotted keys, and frees its tables recursively.
constexpr int kMaxDotsInLine = 1024;

class Converter {
 public:
  Converter(std::string_view text, const std::string& file) : file_(file), lines_(1) {
    for (const char byte : text) {
      if (byte == '\n') {
        lines_.emplace_back();
      } else if ((byte & 0xC0) != 0x80) {
        lines_.back() += byte;
      }
    }
    for (size_t i = 0; i < lines_.size(); ++i) {
      if (std::ranges::count(lines_[i], '.') > kMaxDotsInLine) {
        fail_at({file, static_cast<int>(i + 1)}, "this line has more than {} dots", kMaxDotsInLine);
      }
    }
  }

  Location locate(const toml::source_region& region) const {
    return {file_, static_cast<int>(region.begin.line), static_cast<int>(region.begin.column)};
  }

  Value convert(const toml::node& node, int depth) const {
    const Location where = locate(node.source());
    if (depth > kMaxDepth) fail_at(where, "values are nested more than {} deep", kMaxDepth);
    if (const auto* value = node.as_boolean()) return {value->get(), where};
    if (const auto* value = node.as_integer()) return {value->get(), where};
    if (const auto* value = node.as_floating_point()) return {value->get(), where};
    if (const auto* value = node.as_string()) return {value->get(), inside_quotes(where)};
    if (const auto* table = node.as_table()) return {members(*table, depth), where};
    if (!node.is_array()) fail_at(where, "no key takes a date or a time");
    Value::List list;
    for (const toml::node& item : *node.as_array()) list.push_back(convert(item, depth + 1));
    return {std::move(list), where};
  }

 private:
  Value::Table members(const toml::table& table, int depth) const {
    Value::Table members;
    for (const auto& [key, value] : table) {
      members.push_back({std::string(key.str()), locate(key.source()), convert(value, depth + 1)});
    }
    std::ranges::sort(members, {}, [](const auto& member) { return std::tie(member.where.line, member.where.column); });
    return members;
  }

  Location inside_quotes(const Location& where) const {
    const std::string_view rest = std::string_view(lines_.at(where.line - 1)).substr(where.column - 1);
    if (!rest.starts_with(R"(""")") && !rest.starts_with("'''")) return {file_, where.line, where.column + 1};
    // A line break straight after triple quotes is no part of the string.
    if (rest.size() == 3 || rest[3] == '\r') return {file_, where.line + 1, 1};
    return {file_, where.line, where.column + 3};
  }

  const std::string& file_;
  std::vector<std::string> lines_;  // The first byte of each character, since columns count characters.
};

}  // namespace

Value parse_toml(std::string_view text, const std::string& file) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const Converter converter(text, file);
  try {
    return converter.convert(toml::parse(text), 0);
  } catch (const toml::parse_error& error) {
    fail_at(converter.locate(error.source()), "{}", error.description());
  }
}

}  // namespace crosswarp
