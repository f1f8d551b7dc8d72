#include "frontends/contract/cpp_text.h"

#include <algorithm>

#include "abi/base/dtype.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

constexpr size_t kMaxCppBytes = 16384;
constexpr int kMaxLetsInLets = 32;

struct ConstantText {
  std::string operator()(DType dtype) const { return std::string(name_of(dtype)); }
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(double number) const { return formatted("{:#}", number); }
  std::string operator()(auto number) const { return formatted("{}", number); }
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

}  // namespace crosswarp
