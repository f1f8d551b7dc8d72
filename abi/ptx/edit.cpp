#include "abi/ptx/edit.h"

#include <algorithm>
#include <span>

#include "abi/ptx/parser.h"

namespace crosswarp::ptx {
namespace {

int last_line(const Statement& statement) {
  const auto* function = statement.as<Function>();
  if (function != nullptr && !function->body.empty()) return last_line(function->body.back());
  return statement.line + static_cast<int>(std::ranges::count(statement.text, '\n'));
}

}  // namespace

void filter_statements(Module& module, const std::function<bool(Statement&)>& keep) {
  auto end = module.begin();
  for (Statement& statement : module) {
    if (!keep(statement)) continue;
    if (auto* function = statement.as<Function>()) filter_statements(function->body, keep);
    if (&*end != &statement) *end = std::move(statement);
    ++end;
  }
  module.erase(end, module.end());
}

void rewrite(Statement& statement, std::string text) {
  Statement made = parse_statement(std::move(text), statement.line);
  if (auto* function = statement.as<Function>()) std::get<Function>(made.form).body = std::move(function->body);
  statement = std::move(made);
}

void respell(Statement& statement, const std::function<std::optional<std::string>(const Token&)>& spelling) {
  const std::span whole(&statement, 1);
  for_each_statement(whole, [&](Statement& each) {
    const auto* instruction = each.as<Instruction>();
    std::string text;
    bool is_changed = false;
    for (Lexer lexer(each.text); !lexer.at_end();) {
      const Token token = lexer.take();
      const bool is_opcode = instruction != nullptr && token.text.begin() == instruction->opcode.begin();
      const std::optional<std::string> replacement = is_opcode ? std::nullopt : spelling(token);
      is_changed |= replacement.has_value();
      text.append(replacement ? *replacement : token.text).append(lexer.gap());
    }
    if (is_changed) rewrite(each, std::move(text));
  });
}

void append(Module& module, Statement statement) {
  const int shift = (module.empty() ? 1 : last_line(module.back()) + 1) - statement.line;
  const std::span whole(&module.emplace_back(std::move(statement)), 1);
  for_each_statement(whole, [&](Statement& each) {
    each.line += shift;
    rewrite(each, std::string(each.text));
  });
}

}  // namespace crosswarp::ptx
