#include "frontends/build/calls.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "abi/base/panic.h"
#include "abi/ptx/parser.h"
#include "abi/ptx/writer.h"
#include "frontends/build/linked_source.h"
#include "frontends/build/prototypes.h"
#include "frontends/build/variables.h"
#include "frontends/contract/variables.h"
#include "frontends/passes/merge.h"
#include "frontends/support/cpp_spelling.h"

namespace crosswarp {
namespace {

using Names = std::set<std::string>;

// One source's share of a merged module.
struct Unit {
  Unit(std::string shown, const Language& language, const Module* module)
      : shown(std::move(shown)), language(&language) {
    if (module == nullptr) return;
    part.module = ptx::parse_module(module->ptx);
    symbols = read_symbols(part.module);
  }

  void keep(std::string_view root) {
    if (const auto found = symbols.find(root); found != symbols.end())
      part.kept.merge(reachable_from({found->first}, symbols));
  }

  // The functions that the kept code calls but does not define.
  Names imports() const {
    Names names;
    for (const std::string_view name : part.kept) {
      if (is_undefined_function(name, symbols.at(name))) names.emplace(name);
    }
    return names;
  }

  bool defines(const ForeignFunction& function) const {
    const auto symbol = symbols.find(function.symbol);
    return symbol != symbols.end() && symbol->second.has_body;
  }

  std::string shown;
  const Language* language;
  Symbols symbols;
  PtxPart part;
  const Linkage* linkage = nullptr;
};

// The entries of one module that link the same sources.
class Group {
 public:
  Group(const Request& request, Unit caller, Target target)
      : request_(request), caller_(std::move(caller)), target_(target) {}

  std::string link(Frontend& frontend, std::span<LinkedSource* const> sources) {
    const Names imports = caller_.imports();
    Linkage own;
    if (!imports.empty() && !sources.empty()) {
      own = frontend.linkage(imports, request_, target_);
      caller_.linkage = &own;
      gather(sources, imports);
      for (Unit& library : libraries_) make_private(library);
      bind_calls(caller_);
      for (Unit& library : libraries_) bind_calls(library);
    }
    std::vector<PtxPart> parts;
    parts.push_back(std::move(caller_.part));
    for (Unit& library : libraries_) {
      if (!library.part.kept.empty()) parts.push_back(std::move(library.part));
    }
    return ptx::write_module(merge_ptx(std::move(parts)));
  }

 private:
  template <class... Args>
  [[noreturn]] void refuse(std::format_string<const Args&...> format, const Args&... arguments) const {
    fail_at(request_.links.front().where, "{}: {}", request_.kernel, formatted(format, arguments...));
  }

  // Linked sources may call each other. Each is asked again for all the names, so that it has only one module.
  void gather(std::span<LinkedSource* const> sources, Names wanted) {
    for (Names asked; asked != wanted;) {
      asked = wanted;
      libraries_.clear();
      for (LinkedSource* source : sources) {
        const Linkage& linkage = source->linkage(asked, target_);
        Unit& library = libraries_.emplace_back(source->file().shown, source->language(), linkage.module.get());
        library.linkage = &linkage;
        for (const ForeignFunction& function : linkage.functions) {
          if (library.defines(function)) library.keep(function.symbol);
        }
        wanted.merge(library.imports());
      }
    }
  }

  // Renames the library's symbols apart from every other source's. No language lets a name begin as qualified names do.
  void make_private(Unit& library) const {
    for (const std::string_view name : library.part.kept) {
      const Symbol& symbol = library.symbols.at(name);
      if (library.linkage->host_fills_variables && lacks_value(name, symbol)) {
        refuse("{} reads the variable {}, which has no initialiser; `globals` cannot fill one in a linked source",
               library.shown, demangled(std::string(name)));
      }
      const bool is_external_function = symbol.kind == Symbol::Kind::kFunction && !symbol.has_body;
      if (!is_external_function && name != kPanicVariable && name != kPanicStackVariable)
        library.part.renamed[name] = qualified_name(library.shown, name);
    }
  }

  void bind_calls(Unit& unit) const {
    for (const std::string& name : unit.imports()) {
      if (name.starts_with("_Z")) {
        refuse(R"({} calls {}, which it does not define: declare it extern "C" to link it)", unit.shown,
               demangled(name));
      }
      const auto [library, defined] = definition_of(name, unit);
      check_declarations(unit, *defined);
      unit.part.renamed[unit.symbols.find(name)->first] = library->part.renamed.at(defined->symbol);
    }
  }

  std::pair<const Unit*, const ForeignFunction*> definition_of(const std::string& name, const Unit& caller) const {
    std::pair<const Unit*, const ForeignFunction*> found;
    for (const Unit& library : libraries_) {
      for (const ForeignFunction& function : library.linkage->functions) {
        if (function.name != name || !library.defines(function)) continue;
        if (found.second != nullptr) {
          refuse("{} calls {}, which is defined both in {} and in {}", caller.shown, name,
                 describe(found.second->where), describe(function.where));
        }
        found = {&library, &function};
      }
    }
    if (found.second != nullptr) return found;
    const auto lack = [](const Unit& library) {
      return formatted("\n  {} has no {} of that name", library.shown, library.language->definition);
    };
    refuse("{} calls {}, which is not defined{}", caller.shown, name, joined(libraries_, "", lack));
  }

  void check_declarations(const Unit& unit, const ForeignFunction& defined) const {
    if (std::ranges::count(unit.linkage->functions, defined.name, &ForeignFunction::name) == 0) {
      refuse("{} calls {} of {}, but its prototype cannot be checked: {}", unit.shown, defined.name,
             describe(defined.where), unit.language->declaration);
    }
    for (const ForeignFunction& declared : unit.linkage->functions) {
      if (declared.name != defined.name) continue;
      if (const auto why = disagreement(declared, defined)) refuse("cannot link {}: {}", defined.name, *why);
    }
  }

  const Request& request_;
  Unit caller_;
  Target target_;
  std::vector<Unit> libraries_;
};

bool lacks_functions(const Symbols& symbols) {
  return std::ranges::any_of(symbols,
                             [](const auto& named) { return is_undefined_function(named.first, named.second); });
}

// `linked` owns them, so that each source is opened once.
std::vector<LinkedSource*> sources_of(const Request& request, const std::filesystem::path& project,
                                      std::map<std::filesystem::path, LinkedSource>& linked) {
  std::vector<LinkedSource*> sources;
  for (const auto& [name, where] : request.links) {
    const SourceFile file = locate_source(project, name, name, where);
    LinkedSource* source = &linked.try_emplace(file.path, file, where).first->second;
    if (std::ranges::count(sources, source) == 0) sources.push_back(source);
  }
  return sources;
}

}  // namespace

std::vector<std::filesystem::path> resolve_calls(const SourceFile& source, const Language& language, Frontend& frontend,
                                                 std::span<const Request> requests,
                                                 std::span<std::vector<CompiledEntry>> compiled) {
  struct Members {
    std::shared_ptr<const Module> module;
    const Request* request;  // The first. Those that share a module were compiled with the same options.
    std::vector<CompiledEntry*> entries;
  };
  if (std::ranges::all_of(requests, [](const Request& request) { return request.links.empty(); })) return {};
  std::map<std::filesystem::path, LinkedSource> linked;
  std::vector<Members> groups;
  std::map<std::pair<const Module*, std::vector<LinkedSource*>>, size_t> places;
  for (size_t i = 0; i < requests.size(); ++i) {
    const std::vector<LinkedSource*> sources = sources_of(requests[i], source.project, linked);
    for (CompiledEntry& entry : compiled[i]) {
      if (!entry.module || !entry.module->cubin.empty()) continue;
      const auto [place, added] = places.try_emplace({entry.module.get(), sources}, groups.size());
      if (added) groups.push_back({entry.module, &requests[i]});
      groups[place->second].entries.push_back(&entry);
    }
  }
  // Even a group that links nothing gets a module of its own, since ptxas refuses the other kernels' calls.
  for (const auto& [module, request, entries] : groups) {
    Unit caller(source.shown, language, module.get());
    if (!lacks_functions(caller.symbols)) continue;
    for (const CompiledEntry* entry : entries) caller.keep(entry->name);
    for (const auto& [name, symbol] : caller.symbols) {
      if (symbol.kind != Symbol::Kind::kFunction && symbol.uses.empty()) caller.keep(name);  // `globals` may name it.
    }
    const std::vector<LinkedSource*> sources = sources_of(*request, source.project, linked);
    try {
      const auto merged = std::make_shared<Module>(*module);
      merged->ptx = Group(*request, std::move(caller), module->target).link(frontend, sources);
      for (CompiledEntry* entry : entries) entry->module = merged;
    } catch (const BuildError& error) {
      if (!request->has_default_targets) throw;
      for (CompiledEntry* entry : entries) *entry = {.obstacle = error.what()};
    }
  }
  const auto paths = std::views::keys(linked);
  return {paths.begin(), paths.end()};
}

}  // namespace crosswarp
