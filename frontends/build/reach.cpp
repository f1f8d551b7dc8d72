#include "frontends/build/reach.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "abi/ptx/edit.h"
#include "abi/ptx/outline.h"
#include "abi/ptx/parser.h"
#include "abi/ptx/writer.h"
#include "frontends/build/assembler.h"
#include "frontends/contract/symbols.h"
#include "frontends/support/leading_number.h"
#include "frontends/support/parallel.h"

namespace crosswarp {
namespace {

constexpr int kFirstWithFamilies = 100;

std::string with_header(const std::string& text, int version, Target target) {
  ptx::Module module = ptx::parse_module(text, ptx::Bodies::kDefer);
  for (ptx::Statement& statement : module) {
    if (statement.is_directive(".version")) ptx::rewrite(statement, ".version " + dotted(version));
    if (!statement.is_directive(".target")) continue;
    ptx::respell(statement, [&](const ptx::Token& token) {
      return parse_target(token.text) ? std::optional(name_of(target)) : std::nullopt;
    });
  }
  return ptx::write_module(module);
}

// nvcc tells ptxas which bytes of a wide load are used. That is only a hint, but it alone would ask for PTX 8.3.
void drop_newer_hints(Module& module) {
  constexpr std::string_view kHint = "\"used_bytes_mask";
  if (module.ptx.find(kHint) == std::string::npos) return;
  ptx::Module tree = ptx::parse_module(module.ptx);
  ptx::filter_statements(tree, [&](const ptx::Statement& it) {
    return !it.is_directive(".pragma") || it.text.find(kHint) == std::string_view::npos;
  });
  module.ptx = ptx::write_module(tree);
}

// What follows each `mark` in ptxas's errors.
std::vector<std::string_view> after_each(std::string_view mark, std::string_view errors) {
  std::vector<std::string_view> found;
  for (size_t at = 0; (at = errors.find(mark, at)) != std::string_view::npos;)
    found.push_back(errors.substr(at += mark.size()));
  return found;
}

// ptxas says "Feature 'elect' requires PTX ISA .version 8.0 or later".
int version_asked_in(std::string_view errors) {
  int asked = 0;
  for (const std::string_view rest : after_each("ISA .version ", errors))
    asked = std::max(asked, (leading_number(rest) * 10) + leading_number(rest.substr(rest.find('.') + 1)));
  return asked;
}

bool blames_target(std::string_view errors) { return errors.find(".target") != std::string_view::npos; }

// Rewrites the header for `target`, unless no version will do: then it gives the errors.
std::optional<std::string> lower_version(const Assembler& assembler, Module& module, Target target) {
  int own = std::max(ptx::read_outline(module.ptx).version, first_isa_of(target));
  for (int version = first_isa_of(target);;) {
    std::string text = with_header(module.ptx, version, target);
    std::optional<std::string> errors = assembler.errors_in(text, target);
    if (!errors) return "\nptxas does not know it";
    if (errors->empty()) {
      module.ptx = std::move(text);
      module.target = target;
      return std::nullopt;
    }
    const int asked = version_asked_in(*errors);
    if (module.may_need_newer_isa) own = std::max(own, asked);
    if (version == own) return errors;
    // Where ptxas names no version, the compiler's own is the only one that is known to be meant.
    version = asked > version ? std::min(asked, own) : own;
  }
}

// Takes the module from the entries that reach a line in `errors`. If its variables can change, kernels must not be
// parted, so it is taken from all.
void drop_entries(SharedModule& shared, std::string_view errors, const std::string& obstacle) {
  const ptx::Module tree = ptx::parse_module(shared.module->ptx);
  const Symbols symbols = read_symbols(tree);
  std::set<std::string_view> blamed;
  for (const std::string_view rest : after_each("module.ptx, line ", errors)) {
    const auto next = std::ranges::upper_bound(tree, leading_number(rest), {}, &ptx::Statement::line);
    if (next != tree.begin()) blamed.insert(std::prev(next)->declared_name());
  }
  const auto is_blamed = [&](const CompiledEntry* entry) {
    return std::ranges::any_of(reachable_from({entry->name}, symbols), [&](auto it) { return blamed.contains(it); });
  };
  auto dropped = std::ranges::stable_partition(shared.entries, std::not_fn(is_blamed));
  if (dropped.empty() || has_state(symbols)) dropped = shared.entries;
  for (CompiledEntry* entry : dropped) *entry = {.obstacle = obstacle};
  shared.entries.erase(dropped.begin(), dropped.end());
}

void extend(const std::string& source, const Assembler& assembler, SharedModule& shared) {
  Module& module = *shared.module;
  drop_newer_hints(module);
  const bool may_widen = module.may_widen && module.target.capability >= kFirstWithFamilies &&
                         shared.wanted.rbegin()->scope != Target::Scope::kExact;
  if (may_widen && !lower_version(assembler, module, {module.target.capability, Target::Scope::kFamily})) return;
  while (const std::optional<std::string> errors = lower_version(assembler, module, module.target)) {
    if (!blames_target(*errors)) return;
    drop_entries(shared, *errors,
                 formatted("{}: ptxas cannot assemble its PTX for {}:{}", source, name_of(module.target), *errors));
    if (shared.entries.empty()) return;
    prune(shared);
  }
}

}  // namespace

void extend_reach(const std::string& source, std::span<SharedModule> modules) {
  in_parallel(modules.size(), [&](size_t i) { prune(modules[i]); });
  std::map<std::filesystem::path, Assembler> assemblers;
  for (const SharedModule& it : modules) assemblers.try_emplace(it.module->assembler, it.module->assembler);
  in_parallel(modules.size(),
              [&](size_t i) { extend(source, assemblers.at(modules[i].module->assembler), modules[i]); });
}

}  // namespace crosswarp
