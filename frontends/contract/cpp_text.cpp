#include "frontends/contract/cpp_text.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

constexpr size_t kMaxCppBytes = 16384;
constexpr int kMaxLetsInLets = 32;

// Whether it has an operator outside its brackets. A type has none, but for the stars at its end.
bool is_arithmetic(std::string_view text) {
  int depth = 0;
  for (const char c : text.substr(0, text.find_last_not_of("*& ") + 1)) {
    depth += c == '<' || c == '(' ? 1 : c == '>' || c == ')' ? -1 : 0;
    if (depth == 0 && std::string_view("+-*/%&|^=").find(c) != std::string_view::npos) return true;
  }
  return depth != 0;  // A shift or a comparison.
}

struct ConstantText {
  std::string operator()(DType dtype) const { return std::string(name_of(dtype)); }
  std::string operator()(const std::string& text) const { return is_arithmetic(text) ? "(" + text + ")" : text; }
  std::string operator()(double number) const { return (*this)(formatted("{:#}", number)); }
  std::string operator()(auto number) const { return (*this)(formatted("{}", number)); }
};

void append_cpp(Scope& scope, const Value& written, int depth, std::string& text) {
  if (depth > kMaxLetsInLets || text.size() > kMaxCppBytes)
    refuse(written.where, "as C++, this is over {} bytes long or {} lets deep", kMaxCppBytes, kMaxLetsInLets);
  for (Scanner scanner(written, "C++"); scanner.peek().kind != Scanner::Kind::kEnd;) {
    const Expression name = bare_name(std::string(scanner.peek().text), scanner.where());
    const bool is_own = scanner.peek().kind == Scanner::Kind::kName && !text.ends_with(':') && scope.knows(name.name);
    if (scanner.peek().after_blank) text += ' ';
    scanner.take();
    const auto let = std::ranges::find(scope.contract().lets, name.name, &Let::name);
    if (!is_own) {
      text += name.name == "//" ? "/" : name.name;
    } else if (const std::optional<Constant> value = scope.constant(name)) {
      text += std::visit(ConstantText{}, *value);
    } else if (let != scope.contract().lets.end()) {
      ask_to_confirm(scope, name);
      append_cpp(scope, {let->value.text, let->value.where}, depth + 1, text += '(');
      text += ')';
    } else {
      refuse(name.where, "`{}` is known only at launch, but C++ needs it to compile", name.name);
    }
  }
}

}  // namespace

std::string cpp_text(Scope& scope, const Value& written) {
  std::string text;
  append_cpp(scope, written, 0, text);
  return text;
}

void ask_to_confirm(Scope& scope, const Expression& value) {
  scope.lower_number({.kind = Expression::Kind::kSource, .text = "(" + value.text + ")", .where = value.where});
}

void confirm_answers(Scope& scope, const Row& row) {
  for (const NamedConstant& answer : row) {
    if (!answer.is_answer || !answer.name.starts_with('(')) continue;
    const Expression written = parse_expression({answer.name, answer.where}, "C++");
    if (const std::optional<Constant> own = scope.constant(written); own && *own != answer.value) {
      refuse(answer.where,
             "{} is {} in a contract, but {} in a template's arguments, which are C++: write it so that the two agree",
             answer.name, std::visit(ConstantText{}, *own), std::visit(ConstantText{}, answer.value));
    }
  }
}

}  // namespace crosswarp
