#include "frontends/passes/merge.h"

#include <algorithm>
#include <optional>

#include "abi/ptx/edit.h"
#include "abi/ptx/parser.h"

namespace crosswarp {
namespace {

using ptx::Statement;

// Drops the symbols that are not kept, and those that another part supplies. `taken` has the earlier parts' names.
void prune(PtxPart& part, std::set<std::string_view>& taken) {
  std::set<std::string_view> own;
  std::erase_if(part.module, [&](const Statement& statement) {
    const std::string_view name = statement.declared_name();
    const auto* function = statement.as<ptx::Function>();
    if (name.empty() || !part.kept.contains(name)) return !name.empty();
    if (part.renamed.contains(name)) return function != nullptr && function->body.empty();
    own.insert(name);
    return taken.contains(name);
  });
  taken.merge(own);
}

// Adds `offset` to the number of each of its files. Gives the highest number that results, or `offset`.
uint64_t renumber_files(ptx::Module& module, uint64_t offset) {
  uint64_t highest = offset;
  ptx::for_each_statement(module, [&](Statement& statement) {
    if (const auto* loc = statement.as<ptx::Loc>()) {
      const auto [file, line, column] = loc->position;
      statement = ptx::parse_statement(formatted(".loc {} {} {}", file + offset, line, column), statement.line);
    } else if (const auto* file = statement.as<ptx::File>()) {
      highest = std::max(highest, file->number + offset);
      statement = ptx::parse_statement(formatted(".file {} {}", file->number + offset, file->path), statement.line);
    }
  });
  return highest;
}

// Gives the statement the part's new names. With `hides`, a function also becomes private to the module.
void rename(Statement& statement, const PtxPart& part, bool hides) {
  ptx::respell(statement, [&](const ptx::Token& token) -> std::optional<std::string> {
    if (hides && (token.text == ".visible" || token.text == ".weak")) return "";
    const auto renamed = part.renamed.find(token.text);
    return renamed == part.renamed.end() ? std::nullopt : std::optional(renamed->second);
  });
}

}  // namespace

ptx::Module merge_ptx(std::vector<PtxPart> parts) {
  ptx::Module head;  // The target, the files and the libraries' prototypes.
  ptx::Module rest;
  std::set<std::string_view> taken;
  std::pair<size_t, std::string> version;  // Its length comes first, so that 10.0 is newer than 9.0.
  uint64_t files = 0;
  for (PtxPart& part : parts) {
    const bool is_main = &part == &parts.front();
    prune(part, taken);
    files = renumber_files(part.module, files);
    for (Statement& statement : part.module) {
      const auto* function = statement.as<ptx::Function>();
      const bool is_library_function = !is_main && function != nullptr && !function->body.empty();
      rename(statement, part, is_library_function);
      // Any part may call any other, so a library's functions are all declared first.
      if (is_library_function) head.push_back(ptx::parse_statement(formatted("{};", statement.text)));
      const auto* directive = statement.as<ptx::Directive>();
      if (statement.is_directive(".version")) {
        version = std::max(version, {directive->arguments[0].size(), std::string(directive->arguments[0])});
      } else if (is_main || directive == nullptr || directive->name == ".alias") {
        const bool is_head = statement.as<ptx::File>() != nullptr || statement.is_directive(".target") ||
                             statement.is_directive(".address_size");
        (is_head ? head : rest).push_back(std::move(statement));
      }
    }
  }
  ptx::Module merged{ptx::parse_statement(".version " + version.second)};
  for (Statement& statement : head) ptx::append(merged, std::move(statement));
  for (Statement& statement : rest) ptx::append(merged, std::move(statement));
  return merged;
}

}  // namespace crosswarp
