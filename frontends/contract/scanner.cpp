#include "frontends/contract/scanner.h"

#include <algorithm>
#include <charconv>

#include "abi/base/names.h"
#include "frontends/contract/keys.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

constexpr size_t kMaxTextBytes = 16384;

// PTX allows `$` in an entry's name.
bool is_word(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$'; }
bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

Scanner::Token scan(std::string_view text) {
  size_t size = 1;
  const auto take_while = [&](Scanner::Kind kind, auto belongs) {
    while (size < text.size() && belongs(text[size])) ++size;
    return Scanner::Token{kind, text.substr(0, size)};
  };
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) {
    return take_while(Scanner::Kind::kNumber, [&](char c) {
      const bool in_exponent = (text[size - 1] == 'e' || text[size - 1] == 'E') && !text.starts_with("0x");
      return is_word(c) || c == '.' || (in_exponent && (c == '-' || c == '+'));
    });
  }
  if (is_word(text[0])) return take_while(Scanner::Kind::kName, is_word);
  if (const size_t close = text.find(text[0], 1);
      (text[0] == '"' || text[0] == '\'') && close != std::string_view::npos)
    return {Scanner::Kind::kString, text.substr(0, close + 1)};
  for (const std::string_view symbol : {"...", "::", "<=", ">=", "==", "!=", "//", "<<", ">>", "&&", "||"}) {
    if (text.starts_with(symbol)) return {Scanner::Kind::kSymbol, symbol};
  }
  // Any other character is a symbol, together with its UTF-8 continuation bytes.
  return take_while(Scanner::Kind::kSymbol, [](char c) { return (c & 0xC0) == 0x80; });
}

template <class Number, class... Base>
Number parse_number(const std::string& text, const Location& where, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  if (error == std::errc::result_out_of_range) refuse(where, "this number does not fit in 64 bits");
  if (error != std::errc{} || end != text.data() + text.size()) refuse(where, "this number is malformed");
  return number;
}

}  // namespace

Scanner::Scanner(const Value& value, std::string_view what) : file_(value.where.file) {
  std::string_view rest = as_string(value, what);
  if (rest.size() > kMaxTextBytes) {
    refuse(value.where, "{} is {} bytes long, but the limit is {}", what, rest.size(), kMaxTextBytes);
  }
  Token place{.line = value.where.line, .column = value.where.column};
  while (!rest.empty()) {
    const bool blank = is_blank(rest[0]);
    const Token token = blank ? Token{.text = rest.substr(0, 1)} : scan(rest);
    if (!blank) tokens_.push_back({token.kind, token.text, place.line, place.column, place.after_blank});
    place.after_blank = blank;
    // A line or column of 0 is unknown, and stays so.
    if (rest[0] == '\n' && place.line != 0) ++place.line;
    if (place.column != 0) place.column = rest[0] == '\n' ? 1 : place.column + static_cast<int>(token.text.size());
    rest.remove_prefix(token.text.size());
  }
  tokens_.push_back(place);
}

const Scanner::Token& Scanner::peek(size_t ahead) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }

Location Scanner::where() const { return {file_, peek().line, peek().column}; }

std::string_view Scanner::take() { return peek().kind == Kind::kEnd ? "" : tokens_[next_++].text; }

bool Scanner::accept(std::string_view text) {
  if (peek().text != text) return false;
  take();
  return true;
}

void Scanner::expect(std::string_view text) {
  if (!accept(text)) refuse_expecting(formatted("`{}`", text));
}

void Scanner::expect_end() const {
  if (peek().kind != Kind::kEnd) refuse_expecting("the end");
}

std::string Scanner::expect_name(std::string_view wanted) {
  if (peek().kind != Kind::kName) refuse_expecting(wanted);
  return std::string(take());
}

void Scanner::split_shift() {
  if (peek().text != ">>") return;
  tokens_[next_].text = ">";
  Token second = peek();
  second.after_blank = false;
  tokens_.insert(tokens_.begin() + static_cast<ptrdiff_t>(next_) + 1, second);
}

std::variant<int64_t, double> Scanner::expect_number() {
  const Location start = where();
  const std::string sign = accept("-") ? "-" : "";
  if (accept("inf")) return parse_number<double>(sign + "inf", start);
  if (peek().kind != Kind::kNumber) refuse_expecting("a number");
  const std::string text(take());
  if (text.starts_with("0x")) return parse_number<int64_t>(sign + text.substr(2), start, 16);
  if (std::ranges::all_of(text, is_digit)) return parse_number<int64_t>(sign + text, start);
  return parse_number<double>(sign + text, start);
}

int64_t Scanner::expect_integer() {
  const Location start = where();
  const auto number = expect_number();
  if (!std::holds_alternative<int64_t>(number)) refuse(start, "expected an integer, but found a float");
  return std::get<int64_t>(number);
}

std::string Scanner::text_since(size_t position) const {
  std::string text;
  for (size_t i = position; i < next_; ++i) {
    if (i > position && tokens_[i].after_blank) text += ' ';
    text += tokens_[i].text;
  }
  return text;
}

void Scanner::refuse_expecting(std::string_view wanted) const {
  if (peek().kind == Kind::kEnd) refuse(where(), "expected {}, but found the end", wanted);
  refuse(where(), "expected {}, but found `{}`", wanted, peek().text);
}

}  // namespace crosswarp
