#include "frontends/contract/assembler_options.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "frontends/contract/keys.h"
#include "frontends/contract/refusal.h"

namespace crosswarp {
namespace {

// They choose the target, the entries or the kind of output, or make ptxas read or write another file.
constexpr std::array<std::string_view, 27> kSetByBuild{"o",
                                                       "output-file",
                                                       "arch",
                                                       "gpu-name",
                                                       "e",
                                                       "entry",
                                                       "c",
                                                       "compile-only",
                                                       "g",
                                                       "device-debug",
                                                       "m",
                                                       "machine",
                                                       "optf",
                                                       "options-file",
                                                       "ias",
                                                       "input-as-string",
                                                       "ewp",
                                                       "extensible-whole-program",
                                                       "h",
                                                       "help",
                                                       "V",
                                                       "version",
                                                       "suppress-debug-info",
                                                       "astoolspatch",
                                                       "compile-as-tools-patch",
                                                       "timetrace",
                                                       "fdevice-time-trace"};

void add_assembler_option(std::string_view word, const Location& where, Request& request) {
  const size_t dashes = std::min(word.find_first_not_of('-'), word.size());
  const auto is_plain = [](unsigned char c) { return c > ' ' && c < 0x7f; };
  if (dashes == 0 || dashes == word.size() || !std::ranges::all_of(word, is_plain))
    refuse(where, "\"{}\" is no option of ptxas: write each as one word, such as \"--opt-level=2\"", word);
  if (std::ranges::count(kSetByBuild, word.substr(dashes, word.find('=') - dashes)) > 0)
    refuse(where, "ptxas may not be given {}: the build chooses what it reads and writes", word);
  request.assembler_options.emplace_back(word);
}

// As nvcc, this takes a flag's value after `=` or from the next word.
void take_from_flags(Value& flags, Request& request) {
  Value::List kept;
  const std::span<const Value> words = one_or_many(flags);
  for (auto next = words.begin(); next != words.end(); ++next) {
    const auto* word = std::get_if<std::string>(&next->data);
    const std::string name = word != nullptr ? word->substr(0, word->find('=')) : "";
    const bool is_limit = name == "-maxrregcount" || name == "--maxrregcount";
    if (!is_limit && name != "-Xptxas" && name != "--ptxas-options") {
      kept.push_back(*next);
      continue;
    }
    if (name == *word && ++next == words.end()) refuse(flags.where, "flag {} has no value", name);
    const std::string value = name == *word ? as_string(*next, name) : word->substr(name.size() + 1);
    for (const auto& part : std::views::split(value, ','))
      add_assembler_option((is_limit ? "--maxrregcount=" : "") + std::string(part.begin(), part.end()), next->where,
                           request);
  }
  flags.data = std::move(kept);
}

}  // namespace

void take_assembler_options(Request& request) {
  for (auto& [key, where, value] : request.options) {
    if (key == "flags") take_from_flags(value, request);
    if (key != "ptxas") continue;
    for (const Value& word : one_or_many(value))
      add_assembler_option(as_string(word, "an item of `ptxas`"), word.where, request);
  }
  std::erase_if(request.options, [](const Value::Member& option) { return option.key == "ptxas"; });
}

}  // namespace crosswarp
