#include "frontends/build/pruning.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "abi/ptx/outline.h"
#include "abi/ptx/parser.h"
#include "frontends/build/module_slices.h"
#include "frontends/support/cpp_spelling.h"

namespace crosswarp {

void prune(SharedModule& shared) {
  const std::string& text = shared.module->ptx;
  std::set<std::string_view> roots;
  for (const CompiledEntry* entry : shared.entries) roots.insert(entry->name);
  if (ptx::read_outline(text).entries().size() == roots.size()) return;
  ptx::Module module = ptx::parse_module(text);
  const Symbols symbols = read_symbols(module);
  for (const auto& [name, symbol] : symbols) {
    if (shared.filled.contains(name) ||
        (symbol.is_variable() && shared.filled.contains(function_name(demangled(std::string(name))))))
      roots.insert(name);
  }
  shared.module->ptx = ModuleSlices(std::move(module), symbols).slice(std::move(roots));
}

std::vector<SharedModule> group_by_module(std::span<const Request> requests,
                                          std::span<std::vector<CompiledEntry>> compiled) {
  std::map<std::tuple<std::shared_ptr<const Module>, std::vector<std::string>, bool>, size_t> places;
  std::vector<SharedModule> groups;
  for (size_t i = 0; i < requests.size(); ++i) {
    for (size_t k = 0; k < compiled[i].size(); ++k) {
      CompiledEntry& entry = compiled[i][k];
      if (!entry.module) continue;
      if (entry.module->ptx.empty() && !requests[i].assembler_options.empty())
        fail_at(requests[i].where, "{}: its compiler makes the cubin, so option ptxas has no effect",
                requests[i].kernel);
      if (entry.module->ptx.empty()) continue;
      const auto [place, added] =
          places.try_emplace({entry.module, requests[i].assembler_options, requests[i].ships_ptx}, groups.size());
      if (added) {
        groups.push_back({std::make_shared<Module>(*entry.module)});
        std::ranges::copy(requests[i].assembler_options, std::back_inserter(groups.back().module->assembler_options));
      }
      SharedModule& shared = groups[place->second];
      entry.module = shared.module;
      shared.entries.push_back(&entry);
      shared.wanted.insert(requests[i].targets.at(k));
      shared.filled.insert(requests[i].globals.begin(), requests[i].globals.end());
      for (const SourceVariable& variable : entry.globals) shared.filled.insert(variable.symbol);
    }
  }
  return groups;
}

}  // namespace crosswarp
