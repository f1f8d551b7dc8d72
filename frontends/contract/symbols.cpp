#include "frontends/contract/symbols.h"

#include <algorithm>
#include <ranges>

#include <algorithm>
#include <array>
#include <vector>

namespace crosswarp {
namespace {

using Names = std::set<std::string_view>;

// Their first operand may be an address that is made from the others.
constexpr std::array<std::string_view, 9> kForwarding{"mov", "cvta", "cvt", "add", "sub", "mad", "selp", "and", "or"};
constexpr std::array<std::string_view, 4> kReading{"ld", "ldu", "setp", "prefetch"};

template <class Next>
Names closure(Names found, Next next) {
  std::vector<std::string_view> pending(found.begin(), found.end());
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    for (const std::string_view other : next(name)) {
      if (found.insert(other).second) pending.push_back(other);
    }
  }
  return found;
}

// Follows addresses through the registers, whatever the order of the instructions. One that reaches anything but a load
// or a comparison escapes, and may be written through.
void add_body(const ptx::Body& body, Symbol& function, Symbols& symbols) {
  std::map<std::string_view, Names> made_from;
  Names escaping;
  for (const ptx::Statement& statement : body) {
    const std::vector<std::string_view> names = statement.names_used();
    for (const std::string_view name : names) {
      if (symbols.contains(name)) function.uses.insert(name);
    }
    const auto* instruction = statement.as<ptx::Instruction>();
    const std::string_view opcode = instruction != nullptr ? instruction->opcode : "";
    if (!names.empty() && std::ranges::count(kForwarding, opcode) > 0) {
      made_from[names[0]].insert(names.begin() + 1, names.end());
    } else if (std::ranges::count(kReading, opcode) == 0) {
      escaping.insert(names.begin(), names.end());
    }
  }
  if (function.uses.empty() || body.empty()) return;
  escaping = closure(escaping, [&](std::string_view name) -> const Names& { return made_from[name]; });
  for (const std::string_view name : function.uses) symbols[name].may_be_written |= escaping.contains(name);
}

void add_variable(const ptx::Variable& variable, Symbols& symbols) {
  using enum ptx::Space;
  if (variable.space != kConst && variable.space != kGlobal && variable.space != kShared) return;
  const Symbol::Kind kind = variable.space == kConst    ? Symbol::Kind::kConstant
                            : variable.space == kGlobal ? Symbol::Kind::kGlobal
                                                        : Symbol::Kind::kShared;
  Symbol& symbol = symbols[variable.name] = {kind, variable.is_extern, variable.has_initialiser, variable.bytes()};
  for (const auto& [offset, address] : variable.addresses) {
    if (!symbols.contains(address.name)) continue;
    symbol.uses.insert(address.name);
    symbols[address.name].may_be_written = true;
  }
}

}  // namespace

Symbols read_symbols(const ptx::Module& module) {
  Symbols symbols;
  for (const ptx::Statement& statement : module) {
    if (const auto* function = statement.as<ptx::Function>()) {
      Symbol& symbol = symbols[function->name];
      symbol.is_extern = function->is_extern;
      symbol.has_body |= !function->body.empty();
      add_body(function->body, symbol, symbols);
    } else if (const auto* declaration = statement.as<ptx::Declaration>()) {
      for (const ptx::Variable& variable : declaration->variables) add_variable(variable, symbols);
    } else if (const auto* alias = statement.as<ptx::Directive>(); statement.is_directive(".alias")) {
      symbols.try_emplace(alias->arguments.back());
      symbols[alias->arguments.front()].uses.insert(alias->arguments.back());
    }
  }
  for (const auto& [name, function] : ptx::functions_by_name(module)) symbols[name].has_body |= !function->body.empty();
  return symbols;
}

bool has_state(const Symbols& symbols) {
  return std::ranges::any_of(symbols | std::views::values, [](const Symbol& symbol) {
    return symbol.is_variable() && (symbol.may_be_written || !symbol.has_body);
  });
}

std::set<std::string_view> reachable_from(std::set<std::string_view> roots, const Symbols& symbols) {
  return closure(std::move(roots), [&](std::string_view name) -> const Names& { return symbols.at(name).uses; });
}

}  // namespace crosswarp
