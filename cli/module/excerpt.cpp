#include "cli/module/excerpt.h"

#include <algorithm>

#include "abi/base/format.h"

namespace crosswarp::hosting {

void Excerpt::mark(size_t begin, size_t end, bool is_kept) {
  for (size_t at = begin; at < std::min(end, is_kept_.size()); ++at) is_kept_[at] = is_kept;
}

std::string Excerpt::text() {
  std::string text;
  int line = 1;
  int column = 1;
  const auto put = [&](std::string_view added) {
    text += added;
    for (const char c : added) {
      line += c == '\n' ? 1 : 0;
      column = c == '\n' ? 1 : column + ((c & 0xC0) == 0x80 ? 0 : 1);
    }
  };
  for (size_t at = 0; at < tokens_.size(); ++at) {
    const Token& token = tokens_[at];
    if (!is_kept_[at] && !before.contains(at)) continue;
    put(std::string(std::max(token.line - line, 0), '\n'));
    const bool is_joined = at > 0 && is_kept_[at - 1] && tokens_[at - 1].text.end() == token.text.begin();
    put(std::string(is_joined ? 0 : std::max(token.column - column, column > 1 ? 1 : 0), ' '));
    places_[{line, column}] = at;
    if (before.contains(at)) put(before.at(at));
    if (is_kept_[at]) put(token.text);
    if (after.contains(at)) put(after.at(at));
  }
  return text + '\n';
}

std::optional<size_t> Excerpt::token_at(int line, int column) const {
  const auto next = places_.upper_bound({line, column});
  if (next == places_.begin() || std::prev(next)->first.first != line) return std::nullopt;
  return std::prev(next)->second;
}

std::string literal(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool is_plain = static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\';
    quoted += is_plain ? std::string(1, c) : formatted("\\x{:02x}", static_cast<int>(c));
  }
  return quoted + '"';
}

}  // namespace crosswarp::hosting
