#include "frontends/build/own_libraries.h"

#include <ranges>

#include "abi/ptx/parser.h"
#include "abi/ptx/writer.h"
#include "frontends/build/variables.h"
#include "frontends/contract/symbols.h"
#include "frontends/passes/merge.h"

namespace crosswarp {
namespace {

std::string with_libraries(const Module& module) {
  std::vector<PtxPart> parts(1 + module.libraries.size());
  PtxPart& caller = parts.front();
  caller.module = ptx::parse_module(module.ptx);
  const Symbols wanted = read_symbols(caller.module);
  for (const auto& [name, symbol] : wanted) caller.kept.insert(name);
  for (size_t i = 1; i < parts.size(); ++i) {
    PtxPart& library = parts[i];
    library.module = ptx::parse_module(module.libraries[i - 1]);
    const Symbols symbols = read_symbols(library.module);
    const std::string origin = formatted("library {}", i);
    for (const auto& [name, symbol] : wanted) {
      const auto defined = symbols.find(name);
      if (symbol.has_body || caller.renamed.contains(name) || defined == symbols.end() || !defined->second.has_body)
        continue;
      library.kept.merge(reachable_from({defined->first}, symbols));
      caller.renamed[name] = qualified_name(origin, name);
    }
    for (const std::string_view name : library.kept) {
      if (symbols.at(name).has_body) library.renamed[name] = qualified_name(origin, name);
    }
  }
  return ptx::write_module(merge_ptx(std::move(parts)));
}

}  // namespace

void link_own_libraries(std::span<std::vector<CompiledEntry>> compiled) {
  for (CompiledEntry& entry : compiled | std::views::join) {
    if (!entry.module || entry.module->libraries.empty()) continue;
    auto linked = std::make_shared<Module>(*entry.module);
    linked->ptx = with_libraries(*entry.module);
    linked->libraries.clear();
    entry.module = std::move(linked);
  }
}

}  // namespace crosswarp
