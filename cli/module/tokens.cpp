#include "cli/module/tokens.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace crosswarp::hosting {
namespace {

using Kind = Token::Kind;

bool is_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0; }
bool continues_character(char c) { return (c & 0xC0) == 0x80; }

size_t word_size(std::string_view text) { return std::ranges::find_if_not(text, is_letter) - text.begin(); }

// 0 if `text` begins with neither white space nor a comment.
size_t blank_size(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (!text.starts_with("/*")) return std::isspace(static_cast<unsigned char>(text[0])) != 0 ? 1 : 0;
  size_t at = 2;
  for (size_t depth = 1; depth > 0 && at < text.size();) {
    const std::string_view pair = text.substr(at, 2);
    depth += static_cast<size_t>(pair == "/*") - static_cast<size_t>(pair == "*/");
    at += pair == "/*" || pair == "*/" ? 2 : 1;
  }
  return at;
}

// Up to the closing quote that matches `text[0]`.
size_t quoted_size(std::string_view text) {
  size_t at = 1;
  while (at < text.size() && text[at] != text[0]) at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

std::pair<Kind, size_t> first_token(std::string_view text) {
  if (const size_t size = word_size(text); size > 0) {
    const std::string_view word = text.substr(0, size);
    const size_t quote = text.find_first_not_of('#', size);
    if ((word == "r" || word == "br" || word == "cr") && quote < text.size() && text[quote] == '"') {
      const std::string closing = '"' + std::string(quote - size, '#');
      return {Kind::kLiteral, std::min(text.find(closing, quote + 1), text.size() - closing.size()) + closing.size()};
    }
    if (text.starts_with("r#")) return {Kind::kWord, 2 + word_size(text.substr(2))};
    if ((word == "b" || word == "c") && text.substr(1, 1).find_first_of("\"'") == 0)
      return {Kind::kLiteral, 1 + quoted_size(text.substr(1))};
    return {std::isdigit(static_cast<unsigned char>(text[0])) != 0 ? Kind::kLiteral : Kind::kWord, size};
  }
  if (text[0] == '\'') {
    const size_t end = 1 + word_size(text.substr(1));
    if (end > 1 && text.substr(end, 1) != "'") return {Kind::kLiteral, end};
  }
  if (text[0] == '"' || text[0] == '\'') return {Kind::kLiteral, quoted_size(text)};
  if (text.find_first_of("([{") == 0) return {Kind::kOpen, 1};
  if (text.find_first_of(")]}") == 0) return {Kind::kClose, 1};
  const std::string_view pair = text.substr(0, 2);
  return {Kind::kMark, pair == "::" || pair == "->" || pair == "=>" || pair == ".." ? 2 : 1};
}

}  // namespace

Tokens::Tokens(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (text.starts_with("#!/")) text.remove_prefix(std::min(text.find('\n'), text.size()));
  std::vector<size_t> open;
  Token token{.line = 1, .column = 1};
  while (!text.empty()) {
    size_t size = blank_size(text.substr(0, text[0] == '/' ? text.size() : 1));
    if (size == 0) {
      std::tie(token.kind, size) =
          first_token(is_letter(text[0]) || text[0] == '"' || text[0] == '\'' ? text : text.substr(0, 2));
      token.text = text.substr(0, size);
      if (token.kind == Kind::kOpen) open.push_back(tokens_.size());
      if (token.kind == Kind::kClose && !open.empty()) {
        tokens_[open.back()].partner = tokens_.size();
        open.pop_back();
      }
      tokens_.push_back(token);
    }
    for (const char c : text.substr(0, size)) {
      token.line += c == '\n' ? 1 : 0;
      token.column = c == '\n' ? 1 : token.column + (continues_character(c) ? 0 : 1);
    }
    text.remove_prefix(size);
  }
  for (const size_t index : open) tokens_[index].partner = tokens_.size();
}

size_t Tokens::after_angles(size_t i) const {
  for (int depth = 0; i < size() && tokens_[i].kind != Kind::kClose; i = after(i)) {
    depth += static_cast<int>(is(i, "<")) - static_cast<int>(is(i, ">"));
    if (depth == 0) return i + 1;
  }
  return i;
}

bool Tokens::are(size_t i, std::initializer_list<std::string_view> texts) const {
  return std::ranges::all_of(texts, [&](std::string_view text) { return is(i++, text); });
}

}  // namespace crosswarp::hosting
