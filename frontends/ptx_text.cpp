#include "frontends/ptx_text.h"

#include <algorithm>

#include "abi/ptx_lexer.h"

namespace crosswarp {

std::string tidy_ptx(std::string_view ptx) {
  if (ptx.starts_with("\xEF\xBB\xBF")) ptx.remove_prefix(3);
  std::string tidy;
  tidy.reserve(ptx.size());
  const char* previous_end = std::to_address(ptx.begin());
  int line = 1;
  std::string_view directive;
  for (ptx::Lexer lexer(ptx); !lexer.at_end();) {
    const ptx::Token token = lexer.take();
    const std::string_view gap(previous_end, std::to_address(token.text.begin()));
    tidy.append(static_cast<size_t>(token.line - line), '\n');
    if (token.line > line) {
      if (!gap.ends_with('\n')) tidy += '\t';
    } else if (!gap.empty()) {
      tidy += ' ';
    }
    std::string_view text = token.text;
    if (token.kind == ptx::Token::Kind::kDirective) directive = text;
    if (directive == ".file" && token.kind == ptx::Token::Kind::kString && text.find('/') != std::string_view::npos) {
      tidy += '"';
      text.remove_prefix(text.rfind('/') + 1);
    }
    std::ranges::replace_copy_if(
        text, std::back_inserter(tidy), [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
    previous_end = std::to_address(token.text.end());
    line = token.line;
  }
  return tidy + '\n';
}

}  // namespace crosswarp
