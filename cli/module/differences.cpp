#include "cli/module/differences.h"

#include <algorithm>
#include <ranges>

#include "abi/base/format.h"
#include "bindings/stubs/interface.h"
#include "cli/module/as_compiled.h"
#include "cli/module/definitions.h"
#include "cli/module/items.h"
#include "frontends/support/source_text.h"

namespace crosswarp::hosting {
namespace {

namespace fs = std::filesystem;
using Files = std::map<fs::path, File>;
using Definitions = std::vector<Definition>;
using Names = std::set<std::string>;

Files read_sources(const std::vector<fs::path>& paths) {
  Files files;
  for (const fs::path& path : paths) {
    if (path.extension() == ".rs" && !is_missing(path))
      files.try_emplace(fs::weakly_canonical(path), path, read_file(path, kMaxSourceBytes));
  }
  return files;
}

// An attribute of the whole crate, such as one that makes it `no_std` there, does not count.
bool tells_gpu_apart(const Files& files) {
  for (const File& file : files | std::views::values) {
    const Tokens& tokens = file.tokens;
    for (size_t at = 0; at < tokens.size(); ++at) {
      if (tokens.are(at, {"#", "!", "[", "cfg_attr"})) at = tokens[at + 2].partner;
      if (names_gpu(tokens, at)) return true;
    }
  }
  return false;
}

size_t count_foreign_blocks(const Tokens& tokens) {
  return std::ranges::count_if(std::views::iota(size_t{0}, tokens.size()), [&](size_t at) {
    return tokens.is(at, "extern") && (tokens.is(at + 1, "{") || tokens.is(at + 2, "{"));
  });
}

// Of the files that are in `among` too.
Definitions definitions_of(const Files& files, const Files& among, const Conditions::Lines& conditions,
                           const Conditions::Lines& on_gpu) {
  Definitions all;
  for (const auto& [path, file] : files) {
    if (!among.contains(path)) continue;
    std::ranges::move(definitions_in(Tokens(as_compiled(file.tokens, conditions, on_gpu))), std::back_inserter(all));
  }
  return all;
}

// The definitions that are compared with each other, with the values that each side has.
struct Rivals {
  const Definition* any = nullptr;
  Names hosts;
  Names gpus;

  // One side may have more, as where a portable module is compiled beside the host's own.
  bool differ() const { return !std::ranges::includes(hosts, gpus) && !std::ranges::includes(gpus, hosts); }
};

// The handles of what has another value on the GPU.
Names with_other_values(const Definitions& on_host, const Definitions& on_gpu) {
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Rivals> all;
  Names words;
  for (const Definitions* side : {&on_host, &on_gpu}) {
    for (const Definition& it : *side) {
      words.insert(it.words.begin(), it.words.end());
      const bool is_standard = stubs::is_listed(" std core alloc ", it.value.substr(0, it.value.find(':')));
      if (it.name == "fmt" || (it.kind == Definition::Kind::kImport && is_standard)) continue;
      Rivals& rivals = all[{it.handle, it.name, it.shape}];
      rivals.any = &it;
      (side == &on_host ? rivals.hosts : rivals.gpus).insert(it.value);
    }
  }
  Names found;
  Names imports;
  for (const Rivals& it : all | std::views::values) {
    if (!it.differ()) continue;
    const bool is_constant = std::ranges::none_of(it.any->name, [](char c) { return c == '*' || c >= 'a'; });
    (it.any->kind == Definition::Kind::kImport && !is_constant ? imports : found).insert(it.any->handle);
  }
  // Such an import may choose between two modules that both sides have.
  for (const Rivals& it : all | std::views::values) {
    const std::string& name = it.any->name;
    const auto leads_to_it = [&](const std::string& import) {
      return import == "*" || import == name || words.contains(formatted("{}::{}", import, name));
    };
    const bool has_several = it.hosts.size() > 1 || it.gpus.size() > 1;
    if (has_several && it.any->kind == Definition::Kind::kItem && it.any->is_public &&
        std::ranges::any_of(imports, leads_to_it))
      found.insert(it.any->handle);
  }
  return found;
}

// The handles of what some features would take away or change. They may only add.
Names replaced(const Definitions& without, const Definitions& with) {
  std::set<std::pair<std::string_view, std::string_view>> kept;
  for (const Definition& it : with) kept.emplace(it.handle, it.text);
  Names found;
  for (const Definition& it : without) {
    // A type's text is only that of a panic.
    const bool formats =
        it.name == "fmt" || (it.kind == Definition::Kind::kTraitImpl && it.text.find("fn fmt ") != std::string::npos);
    if (!formats && !kept.contains({it.handle, it.text})) found.insert(it.handle);
  }
  return found;
}

}  // namespace

bool may_take_conditions(const Side& host, const Conditions::Lines& on_gpu) {
  const Files files = read_sources(host.files);
  const auto calls_out = [&](const File& file) {
    return count_foreign_blocks(Tokens(as_compiled(file.tokens, host.conditions, on_gpu))) >
           count_foreign_blocks(Tokens(as_compiled(file.tokens, on_gpu, on_gpu)));
  };
  return !tells_gpu_apart(files) && std::ranges::none_of(files | std::views::values, calls_out);
}

void Differences::add_dependency(const std::string& name, const Side& host, const Side& gpu,
                                 const Conditions::Lines& withheld) {
  const Files hosts = read_sources(host.files);
  const Files gpus = read_sources(gpu.files);
  // Such a crate may choose whole files by side.
  const bool is_apart = tells_gpu_apart(gpus);
  Definitions compared = definitions_of(gpus, is_apart ? hosts : gpus, gpu.conditions, gpu.conditions);
  Names differing =
      with_other_values(definitions_of(hosts, is_apart ? gpus : hosts, host.conditions, gpu.conditions), compared);
  if (!withheld.empty()) {
    Conditions::Lines more = withheld;
    more.insert(gpu.conditions.begin(), gpu.conditions.end());
    differing.merge(replaced(compared, definitions_of(gpus, hosts, more, gpu.conditions)));
  }
  for (const auto& [variable, value] : host.variables) {
    if (variable == "OUT_DIR" && value.empty()) continue;
    if (!gpu.variables.contains(variable) || gpu.variables.at(variable) != value)
      differing.insert(formatted("\"{}\"", variable));
  }
  differing.erase("*");
  if (differing.empty() && public_names_.empty()) return;

  Suspects names = public_names_;
  for (const std::string& it : differing)
    names.add(it, formatted("`{}`, which the crate {} defines otherwise for the GPU", it, name));
  const Definitions all = is_apart ? definitions_of(gpus, gpus, gpu.conditions, gpu.conditions) : std::move(compared);
  for (const Definition& it : all) {
    for (const std::string& word : it.handle != "*" ? it.words : Names{}) names.add_use(it.handle, word);
  }
  for (const Definition& it : all) {
    if (const std::string* cause = names.cause_of(it.handle); cause != nullptr && it.is_public)
      public_names_.add(it.handle, *cause);
  }
}

std::vector<Doubt> Differences::doubts_in(const Tokens& tokens) const {
  std::vector<Doubt> doubts;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string* cause = tokens.is_word(at) ? public_names_.cause_of(tokens[at].name()) : nullptr;
    if (cause == nullptr) continue;
    doubts.push_back({at, formatted("`{}` may depend on {}, where there is no `std`, nor the host's CPU or system. "
                                    "Pass the host's value to the kernel, or if this is an item of yours, rename it",
                                    tokens[at].text, *cause)});
  }
  return doubts;
}

}  // namespace crosswarp::hosting
