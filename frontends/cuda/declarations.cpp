#include "frontends/cuda/declarations.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

namespace crosswarp::cuda {
namespace {

using Tokens = std::vector<std::string_view>;

// What __global__ expands to.
constexpr std::string_view kGlobal = "__attribute__((global))";

constexpr std::array<std::string_view, 9> kQualifiers{"const",    "volatile", "__restrict__", "__restrict", "struct",
                                                      "typename", "class",    "enum",         "union"};
constexpr std::array<std::string_view, 10> kTypeWords{"void", "bool",  "char",   "short",  "int",
                                                      "long", "float", "double", "signed", "unsigned"};

bool is_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c >= 0x80; }
bool is_one_of(const auto& words, std::string_view token) { return std::ranges::find(words, token) != words.end(); }
int nesting(std::string_view token) { return token == "(" || token == "[" ? 1 : token == ")" || token == "]" ? -1 : 0; }

// Words and single characters, without line markers and attributes.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  // Empty at the end.
  std::string_view take() {
    for (;;) {
      const std::string_view token = scan();
      if (token == "#") {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else if (token == "__attribute__") {
        skip_group(scan());
      } else if (token == "[" && rest_.starts_with('[')) {
        skip_group(token);
      } else {
        return token;
      }
    }
  }

 private:
  std::string_view scan() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const auto length = static_cast<size_t>(std::ranges::find_if_not(rest_, is_word) - rest_.begin());
    const std::string_view token = rest_.substr(0, std::max<size_t>(length, 1));
    rest_.remove_prefix(token.size());
    return token;
  }

  void skip_group(std::string_view opening) {
    for (int depth = nesting(opening); depth > 0 && !rest_.empty();) depth += nesting(scan());
  }

  std::string_view rest_;
};

std::string spell(const Tokens& tokens) {
  std::string text;
  for (const std::string_view token : tokens) {
    if (token.starts_with("__restrict")) continue;
    if (!text.empty() && is_word(token[0]) && (is_word(text.back()) || text.back() == ',')) text += ' ';
    text += token;
  }
  return text;
}

// The name is the first word that follows a whole type.
DeclaredParameter read_parameter(Tokens tokens) {
  tokens.erase(std::ranges::find(tokens, "="), tokens.end());
  bool has_type = false;
  int angles = 0;
  for (size_t i = 0; i < tokens.size() && tokens[i] != "["; ++i) {
    const std::string_view token = tokens[i];
    angles += token == "<" ? 1 : token == ">" ? -1 : 0;
    if (angles > 0 || !is_word(token[0]) || is_one_of(kQualifiers, token)) continue;
    if (has_type && tokens[i - 1] != ":" && !is_one_of(kTypeWords, token)) {
      tokens.erase(tokens.begin() + static_cast<ptrdiff_t>(i));
      return {std::string(token), spell(tokens)};
    }
    has_type = true;
  }
  return {"", spell(tokens)};
}

// Takes the rest of a parameter list whose opening has been taken.
std::vector<DeclaredParameter> read_parameters(Scanner& scanner) {
  std::vector<DeclaredParameter> parameters;
  Tokens tokens;
  int depth = 0;
  int angles = 0;
  for (std::string_view token; depth >= 0 && !(token = scanner.take()).empty();) {
    depth += nesting(token);
    if (depth == 0) angles = std::max(0, angles + (token == "<" ? 1 : token == ">" ? -1 : 0));
    if (depth < 0 || (token == "," && depth == 0 && angles == 0)) {
      if (!tokens.empty() && tokens != Tokens{"void"}) parameters.push_back(read_parameter(tokens));
      tokens.clear();
    } else {
      tokens.push_back(token);
    }
  }
  return parameters;
}

std::optional<Declaration> read_declaration(Scanner scanner) {
  Declaration declaration;
  int angles = 0;
  for (std::string_view token; (token = scanner.take()) != "(" || angles > 0;) {
    if (token.empty() || token == ";") return std::nullopt;
    angles += token == "<" ? 1 : token == ">" ? -1 : 0;
    if (angles == 0 && is_word(token[0])) declaration.name = token;
  }
  declaration.parameters = read_parameters(scanner);
  declaration.is_definition = scanner.take() != ";";
  return declaration;
}

}  // namespace

std::vector<Declaration> read_declarations(std::string_view preprocessed) {
  std::vector<Declaration> declarations;
  for (size_t at = 0; (at = preprocessed.find(kGlobal, at)) != std::string_view::npos; at += kGlobal.size()) {
    if (auto declaration = read_declaration(Scanner(preprocessed.substr(at)))) {
      declarations.push_back(std::move(*declaration));
    }
  }
  return declarations;
}

std::vector<DeclaredParameter> declared_parameters(std::span<const Declaration> declarations, std::string_view function,
                                                   size_t count) {
  std::vector<DeclaredParameter> agreed;
  for (const Declaration& declaration : declarations) {
    if (!declaration.is_definition || declaration.name != unqualified(function)) continue;
    if (declaration.parameters.size() != count) continue;
    if (agreed.empty()) agreed = declaration.parameters;
    for (size_t i = 0; i < count; ++i) {
      if (agreed[i].name != declaration.parameters[i].name) agreed[i].name.clear();
      if (agreed[i].type != declaration.parameters[i].type) agreed[i].type.clear();
    }
  }
  agreed.resize(count);
  return agreed;
}

std::string_view unqualified(std::string_view function) { return function.substr(function.rfind(':') + 1); }

}  // namespace crosswarp::cuda
