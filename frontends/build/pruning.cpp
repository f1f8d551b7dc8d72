#include "frontends/build/pruning.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "abi/ptx/outline.h"
#include "abi/ptx/parser.h"
#include "abi/ptx/writer.h"
#include "frontends/contract/symbols.h"
#include "frontends/support/cpp_spelling.h"

namespace crosswarp {
namespace {

struct Users {
  std::vector<CompiledEntry*> entries;
  std::set<std::string, std::less<>> filled;  // Variables, by their C++ or PTX names.
};

std::string pruned(const std::string& text, const Users& users) {
  std::set<std::string_view> roots;
  for (const CompiledEntry* entry : users.entries) roots.insert(entry->name);
  if (ptx::read_outline(text).entries.size() == roots.size()) return text;
  ptx::Module module = ptx::parse_module(text);
  const Symbols symbols = read_symbols(module);
  for (const auto& [name, symbol] : symbols) {
    if (users.filled.contains(name) ||
        (symbol.is_variable() && users.filled.contains(function_name(demangled(std::string(name))))))
      roots.insert(name);
  }
  for (const ptx::Statement& statement : module) {
    const auto* declaration = statement.as<ptx::Declaration>();
    if (declaration == nullptr || declaration->variables.size() == 1) continue;
    for (const ptx::Variable& variable : declaration->variables) roots.insert(variable.name);
  }
  std::erase_if(roots, [&](std::string_view name) { return !symbols.contains(name); });
  const std::set<std::string_view> kept = reachable_from({roots}, symbols);
  std::erase_if(module, [&](const ptx::Statement& statement) {
    const std::string_view name = statement.declared_name();
    return symbols.contains(name) && !kept.contains(name);
  });
  return ptx::write_module(module);
}

}  // namespace

void prune_modules(std::span<const Request> requests, std::span<std::vector<CompiledEntry>> compiled) {
  std::map<std::tuple<std::shared_ptr<const Module>, std::vector<std::string>, bool>, Users> groups;
  for (size_t i = 0; i < requests.size(); ++i) {
    for (CompiledEntry& entry : compiled[i]) {
      if (!entry.module) continue;
      if (entry.module->ptx.empty() && !requests[i].assembler_options.empty())
        fail_at(requests[i].where, "{}: its compiler makes the cubin, so option ptxas has no effect",
                requests[i].kernel);
      if (entry.module->ptx.empty()) continue;
      Users& users = groups[{entry.module, requests[i].assembler_options, requests[i].ships_ptx}];
      users.entries.push_back(&entry);
      users.filled.insert(requests[i].globals.begin(), requests[i].globals.end());
      for (const SourceVariable& variable : entry.globals) users.filled.insert(variable.symbol);
    }
  }
  for (const auto& [key, users] : groups) {
    auto module = std::make_shared<Module>(*std::get<0>(key));
    std::ranges::copy(std::get<1>(key), std::back_inserter(module->assembler_options));
    module->ptx = pruned(module->ptx, users);
    for (CompiledEntry* entry : users.entries) entry->module = module;
  }
}

}  // namespace crosswarp
