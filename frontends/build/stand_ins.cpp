#include "frontends/build/stand_ins.h"

#include <algorithm>

#include "abi/ptx/lines.h"
#include "abi/ptx/parser.h"
#include "frontends/contract/symbols.h"

namespace crosswarp {
namespace {

constexpr std::string_view kBreakpoint = "a breakpoint";

std::string_view stop_in(const ptx::Instruction& instruction) {
  if (instruction.opcode == "trap") return "a trap";
  if (instruction.opcode == "brkpt") return kBreakpoint;
  const auto names_assertion = [](const ptx::Operand& it) { return it.name == "__assertfail"; };
  return std::ranges::any_of(instruction.operands, names_assertion) ? "a failed assertion" : "";
}

std::map<std::string, StandIns::Stops> stops_by_entry(const std::string& text) {
  const auto mentions = [&](const char* word) { return text.find(word) != std::string::npos; };
  if (std::ranges::none_of(std::array{"trap", "brkpt", "__assertfail"}, mentions)) return {};
  const ptx::Module tree = ptx::parse_module(text);
  const ptx::SourceLines lines(tree);
  const auto functions = ptx::functions_by_name(tree);
  std::map<std::string_view, StandIns::Stops> own;
  for (const auto& [name, function] : functions) {
    for (const ptx::Statement& statement : function->body) {
      const auto* instruction = statement.as<ptx::Instruction>();
      if (instruction == nullptr || stop_in(*instruction).empty()) continue;
      own[name].emplace(stop_in(*instruction), lines.source_at(statement.line).value_or(""));
    }
  }
  const Symbols symbols = read_symbols(tree);
  std::map<std::string, StandIns::Stops> reached;
  for (const auto& [name, function] : functions) {
    if (!function->is_entry) continue;
    for (const std::string_view called : reachable_from({name}, symbols))
      reached[std::string(name)].insert(own[called].begin(), own[called].end());
  }
  return reached;
}

bool lacks(const StandIns::Stops& stops, const StandIns::Stop& stop) {
  if (!stop.place.empty()) return !stops.contains(stop) && !stops.contains({stop.what, ""});
  return std::ranges::count(stops, stop.what, &StandIns::Stop::what) == 0;
}

}  // namespace

const StandIns::Stops& StandIns::stops_of(const CompiledEntry& entry) {
  const auto [found, is_new] = by_entry_.try_emplace(entry.module);
  if (is_new) found->second = stops_by_entry(entry.module->ptx);
  return found->second[entry.name];
}

StandIns::Stops StandIns::find(std::span<CompiledEntry> entries,
                               const std::function<std::vector<CompiledEntry>()>& probe) {
  Stops all;
  for (size_t oldest = 0; oldest < entries.size(); ++oldest) {
    if (!entries[oldest].module) continue;
    const Stops& stops = stops_of(entries[oldest]);
    Stops found;
    const auto compare_with = [&](std::span<const CompiledEntry> others) {
      for (const CompiledEntry& other : others) {
        if (!other.module) continue;
        const auto is_lacking = [&](const Stop& stop) { return lacks(stops_of(other), stop); };
        std::ranges::copy_if(stops, std::inserter(found, found.end()), is_lacking);
      }
    };
    compare_with(entries.subspan(oldest + 1));
    if (found.empty() && std::ranges::count(stops, kBreakpoint, &Stop::what) > 0) compare_with(probe());
    if (found.empty()) break;
    drop(entries, found);
    all.merge(found);
  }
  return all;
}

void StandIns::drop(std::span<CompiledEntry> entries, const Stops& stand_ins) {
  for (CompiledEntry& entry : entries) {
    if (!entry.module) continue;
    const Stops& stops = stops_of(entry);
    const auto stop = std::ranges::find_if(stand_ins, [&](const Stop& it) { return stops.contains(it); });
    if (stop == stand_ins.end()) continue;
    entry = {.obstacle = formatted("its code has {}{}, which a later GPU's has not", stop->what,
                                   stop->place.empty() ? "" : " at " + stop->place)};
  }
}

}  // namespace crosswarp
