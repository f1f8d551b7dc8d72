// The lexer for the small languages inside a contract's strings: signatures, entries and expressions. Each token knows
// its place in the user's file. Errors are Refusals.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "frontends/support/value.h"

namespace crosswarp {

class Scanner {
 public:
  enum class Kind : uint8_t { kEnd, kName, kNumber, kString, kSymbol };

  struct Token {
    Kind kind = Kind::kEnd;
    std::string_view text;
    int line = 0;
    int column = 0;
    bool after_blank = false;
  };

  // Splits the whole string at once. Tokens point into `value`, which must outlive the scanner. `what`
  // names it in errors.
  Scanner(const Value& value, std::string_view what);

  // Past the last token, this gives kEnd.
  const Token& peek(size_t ahead = 0) const;
  Location where() const;
  std::string_view take();

  // Takes the next token if it is `text`.
  bool accept(std::string_view text);
  void expect(std::string_view text);
  void expect_end() const;
  std::string expect_name(std::string_view wanted);
  // Makes two tokens of a `>>` that comes next, for it to close two lists of template arguments.
  void split_shift();
  // These two take a minus sign as well, and the first takes `inf`.
  std::variant<int64_t, double> expect_number();
  int64_t expect_integer();

  // Reads items between commas, up to and including `close`. A comma may follow the last.
  template <class Read>
  void read_list(std::string_view close, Read read) {
    while (!accept(close)) {
      read();
      if (peek().text != close && !accept(",")) refuse_expecting(formatted("`,` or `{}`", close));
    }
  }

  size_t position() const { return next_; }
  // The text of the tokens taken since `position`, with each run of blanks as one space.
  std::string text_since(size_t position) const;

  [[noreturn]] void refuse_expecting(std::string_view wanted) const;

 private:
  std::string file_;
  std::vector<Token> tokens_;  // The last is kEnd.
  size_t next_ = 0;
};

}  // namespace crosswarp
