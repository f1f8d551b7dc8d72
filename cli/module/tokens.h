// Rust's tokens, with their places. It takes any text, and leaves it to rustc to find mistakes.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace crosswarp::hosting {

struct Token {
  // A mark is one character, or else `::`, `->`, `=>` or `..`. A lifetime is a literal.
  enum class Kind : uint8_t { kWord, kLiteral, kMark, kOpen, kClose };

  Kind kind = Kind::kMark;
  std::string_view text;
  int line = 0;
  int column = 0;      // In characters, from 1.
  size_t partner = 0;  // Of an opening bracket: the index of its closing one, or of the end if it has none.

  // A word without its `r#`.
  std::string_view name() const { return text.starts_with("r#") ? text.substr(2) : text; }
};

// The tokens of a text, without its comments. Any index may be read: past the end is an empty token.
class Tokens {
 public:
  explicit Tokens(std::string_view text);

  size_t size() const { return tokens_.size(); }
  const Token& operator[](size_t i) const { return i < size() ? tokens_[i] : end_; }
  bool is(size_t i, std::string_view text) const { return (*this)[i].text == text; }
  bool is_word(size_t i) const { return (*this)[i].kind == Token::Kind::kWord; }
  // The index after the token, or after the group that it opens.
  size_t after(size_t i) const { return (*this)[i].kind == Token::Kind::kOpen ? tokens_[i].partner + 1 : i + 1; }
  // The index after the `>` that closes the `<` at `i`.
  size_t after_angles(size_t i) const;
  // Whether these come in a row from `i`.
  bool are(size_t i, std::initializer_list<std::string_view> texts) const;

 private:
  std::vector<Token> tokens_;
  Token end_;
};

}  // namespace crosswarp::hosting
