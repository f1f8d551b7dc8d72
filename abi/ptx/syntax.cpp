#include "abi/ptx/syntax.h"

#include "abi/ptx/lexer.h"

namespace crosswarp::ptx {
namespace {

void add_names(const Operand& operand, std::vector<std::string_view>& names) {
  if (!operand.name.empty()) names.push_back(operand.name);
  for (const Operand& item : operand.items) add_names(item, names);
}

}  // namespace

void Statement::require_understood() const {
  if (!error.empty()) throw Error(Code::kPackage, error);
}

std::vector<std::string_view> Statement::names_used() const {
  std::vector<std::string_view> names;
  if (!error.empty() || as<Directive>() != nullptr) {
    for (Lexer lexer(text); !lexer.at_end();) {
      if (lexer.take().kind == Token::Kind::kName) names.push_back(lexer.last().text);
    }
  } else if (const auto* instruction = as<Instruction>()) {
    for (const Operand& operand : instruction->operands) add_names(operand, names);
  } else if (const auto* declaration = as<Declaration>()) {
    for (const Variable& variable : declaration->variables) {
      for (const auto& [offset, address] : variable.addresses) add_names(address, names);
    }
  } else if (const auto* label = as<Label>()) {
    names = label->branch_targets;
  }
  return names;
}

std::map<std::string_view, const Function*> functions_by_name(const Module& module) {
  std::map<std::string_view, const Function*> functions;
  std::multimap<std::string_view, std::string_view> aliases;  // By the name that each stands for.
  std::vector<std::pair<std::string_view, const Function*>> defined;
  for (const Statement& statement : module) {
    if (const auto* function = statement.as<Function>(); function != nullptr && statement.error.empty()) {
      functions.emplace(function->name, function);
      if (!function->body.empty()) defined.emplace_back(function->name, function);
    } else if (const auto* alias = statement.as<Directive>(); statement.is_directive(".alias")) {
      aliases.emplace(alias->arguments.back(), alias->arguments.front());
    }
  }
  // An alias may stand for another, in any order. Each is used once, so a cycle of them ends.
  for (size_t i = 0; i < defined.size(); ++i) {
    const auto [name, function] = defined[i];
    functions[name] = function;
    while (const auto alias = aliases.extract(name)) defined.emplace_back(alias.mapped(), function);
  }
  return functions;
}

std::string_view Statement::declared_name() const {
  if (const auto* function = as<Function>()) return function->name;
  if (is_directive(".alias")) return as<Directive>()->arguments[0];
  const auto* declaration = as<Declaration>();
  return declaration != nullptr && !declaration->variables.empty() ? declaration->variables[0].name : "";
}

}  // namespace crosswarp::ptx
