#include "frontends/contract/cpp_terms.h"

namespace crosswarp {
namespace {

using TokenKind = Scanner::Kind;

bool is_keyword(std::string_view word) {
  return word == "and" || word == "or" || word == "not" || word == "if" || word == "else";
}

int parenthesis(std::string_view word) {
  return word == "(" || word == "[" ? 1 : word == ")" || word == "]" || word == "}" ? -1 : 0;
}

// Whether the `<` that is `ahead` opens template arguments, and is no comparison.
bool opens_arguments(const Scanner& scanner, size_t ahead) {
  if (scanner.peek(ahead).text != "<") return false;
  int angles = 0;
  int parentheses = 0;
  bool has_comma = false;
  do {
    const Scanner::Token& token = scanner.peek(ahead++);
    parentheses += parenthesis(token.text);
    if (token.kind == TokenKind::kEnd || parentheses < 0 || is_keyword(token.text)) return false;
    if (parentheses > 0) continue;
    angles += token.text == "<" ? 1 : token.text == ">" ? -1 : token.text == ">>" ? -2 : 0;
    has_comma |= token.text == ",";
  } while (angles > 0);
  // Comparisons do not chain, but `f(a < b, c > d)` has two.
  const Scanner::Token& next = scanner.peek(ahead);
  if (next.text == "(" || next.text == "-") return angles == 0 && (!has_comma || scanner.peek(ahead + 1).text == ")");
  return angles == 0 && (next.kind == TokenKind::kSymbol || next.kind == TokenKind::kEnd || is_keyword(next.text));
}

// From an opening bracket to its partner. Between parentheses, `<` and `>` are not counted.
void take_brackets(Scanner& scanner) {
  int angles = 0;
  int parentheses = 0;
  do {
    if (parentheses == 0) scanner.split_shift();
    const std::string_view word = scanner.peek().text;
    parentheses += parenthesis(word);
    if (word.empty() || parentheses < 0) scanner.refuse_expecting(parentheses > 0 ? "`)`" : "`>`");
    if (parentheses == 0) angles += word == "<" ? 1 : word == ">" ? -1 : 0;
    scanner.take();
  } while (angles > 0 || parentheses > 0);
}

}  // namespace

bool accept_cpp_name(Scanner& scanner) {
  const Scanner::Token first = scanner.peek();
  const bool is_name = first.kind == TokenKind::kName;
  const bool is_of_a_name = scanner.peek(2).kind == TokenKind::kName && scanner.peek(3).text == ")";
  if ((first.text == "alignof" || (first.text == "sizeof" && !is_of_a_name)) && scanner.peek(1).text == "(") {
    scanner.take();
    take_brackets(scanner);
    return true;
  }
  if (!scanner.accept("::") && !(is_name && (scanner.peek(1).text == "::" || opens_arguments(scanner, 1))))
    return false;
  do {
    scanner.expect_name("a name");
    if (opens_arguments(scanner, 0)) take_brackets(scanner);
  } while (scanner.accept("::"));
  if (scanner.peek().text == "(") take_brackets(scanner);
  return true;
}

bool accept_cpp_argument(Scanner& scanner) {
  const auto ends = [&](size_t ahead) {
    const std::string_view word = scanner.peek(ahead).text;
    return word.empty() || word == "," || word == ">" || word == ">>";
  };
  const auto is_name = [&](size_t ahead) {
    return scanner.peek(ahead).kind == TokenKind::kName && !is_keyword(scanner.peek(ahead).text);
  };
  bool is_cpp = false;
  for (int at = 0, parentheses = 0; !is_cpp && !scanner.peek(at).text.empty() && (parentheses > 0 || !ends(at)); ++at) {
    const std::string_view word = scanner.peek(at).text;
    parentheses += parenthesis(word);
    is_cpp = parentheses == 0 &&
             (word == "<" || word == "::" || (is_name(at) && is_name(at + 1)) || (word == "*" && ends(at + 1)));
  }
  while (is_cpp && !ends(0)) {
    const bool opens = scanner.peek().text == "<" || parenthesis(scanner.peek().text) != 0;
    opens ? take_brackets(scanner) : void(scanner.take());
  }
  return is_cpp;
}

}  // namespace crosswarp
