#include "cli/module/differences.h"

#include <algorithm>
#include <deque>
#include <ranges>

#include "abi/base/format.h"
#include "bindings/stubs/interface.h"
#include "cli/module/as_compiled.h"
#include "cli/module/items.h"
#include "frontends/support/source_text.h"

namespace crosswarp::hosting {
namespace {

namespace fs = std::filesystem;

std::deque<File> read_sources(const std::vector<fs::path>& paths) {
  std::deque<File> files;
  for (const fs::path& path : paths) {
    if (path.extension() == ".rs" && !is_missing(path))
      files.emplace_back(fs::weakly_canonical(path), read_file(path, kMaxSourceBytes));
  }
  return files;
}

bool has_token(const std::deque<File>& files, const auto& is_wanted) {
  return std::ranges::any_of(files, [&](const File& file) {
    return std::ranges::any_of(std::views::iota(size_t{0}, file.tokens.size()),
                               [&](size_t at) { return is_wanted(file.tokens, at); });
  });
}

// At any depth.
std::vector<Item> named_items(const Tokens& tokens) {
  std::vector<Item> items;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const bool is_value = stubs::is_listed(" const static ", tokens[at].text) && tokens.is(at + 2, ":") &&
                          !stubs::is_listed(" < , ", tokens[at - 1].text);
    const bool is_other = stubs::is_listed(" fn type struct enum ", tokens[at].text) && tokens.is_word(at + 1);
    if ((is_value && !tokens.is(at + 1, "_")) || is_other || tokens.are(at, {"macro_rules", "!"}))
      items.push_back(read_item(tokens, at, tokens.size()));
  }
  return items;
}

std::vector<Import> named_imports(const Tokens& tokens) {
  std::vector<Import> imports;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (!tokens.is(at, "use")) continue;
    std::ranges::copy_if(imports_at(tokens, at), std::back_inserter(imports),
                         [](const Import& it) { return it.name != "*" && it.name != "_"; });
  }
  return imports;
}

// The texts of the definitions, by their name and by what they have in common with those that they may be compared to.
using Definitions = std::map<std::pair<std::string, std::string>, std::set<std::string>>;

void add_definitions(const Tokens& tokens, Definitions& definitions) {
  for (const Item& item : named_items(tokens)) {
    const bool is_plain_alias = tokens.is(item.keyword, "type") && item.end == item.keyword + 5;
    if (item.kind == Item::Kind::kType && !is_plain_alias) continue;
    const bool has_code = item.kind == Item::Kind::kFunction || item.kind == Item::Kind::kMacro;
    std::string text;
    std::string shape;
    for (size_t at = item.keyword; at < item.end; ++at) {
      const std::string_view word = tokens[at].text;
      const bool is_number = stubs::is_listed(" true false ", word) ||
                             (tokens[at].kind == Token::Kind::kLiteral && word[0] >= '0' && word[0] <= '9');
      text.append(word).push_back(' ');
      if (has_code && !is_number && word != "-") shape.append(word).push_back(' ');
    }
    definitions[{std::string(item.name), shape}].insert(text);
  }
}

// The name and the text of each item and each import.
std::set<std::pair<std::string, std::string>> all_definitions(const Tokens& tokens) {
  std::set<std::pair<std::string, std::string>> definitions;
  for (const Item& item : named_items(tokens)) {
    const auto word_at = [&](size_t at) { return std::string(tokens[at].text); };
    definitions.emplace(item.name, joined(std::views::iota(item.keyword, item.end), " ", word_at));
  }
  for (const Import& import : named_imports(tokens)) definitions.emplace(import.name, joined(import.path, "::"));
  return definitions;
}

}  // namespace

bool tests_without_naming_gpu(const std::vector<fs::path>& files, const Conditions::Lines& conditions) {
  const std::deque<File> sources = read_sources(files);
  const auto is_key = [&](const Tokens& tokens, size_t at) {
    if (!tokens.is_word(at)) return false;
    const std::string word(tokens[at].text);
    const auto next = conditions.lower_bound(word);
    return next != conditions.end() && (*next == word || (tokens.is(at + 1, "=") && next->starts_with(word + "=")));
  };
  return has_token(sources, is_key) && !has_token(sources, names_gpu);
}

void Differences::add_dependency(const std::string& name, const Side& host, const Side& gpu,
                                 const Conditions::Lines& withheld) {
  const std::deque<File> hosts_files = read_sources(host.files);
  const std::deque<File> gpus_files = read_sources(gpu.files);
  // Such a crate may choose whole files by side.
  const bool knows_gpu = has_token(gpus_files, names_gpu);
  const auto definitions_in = [&](const std::deque<File>& files, const Side& side, const std::deque<File>& others) {
    Definitions definitions;
    for (const File& file : files) {
      if (knows_gpu && std::ranges::count(others, file.path, &File::path) == 0) continue;
      add_definitions(Tokens(as_compiled(file.tokens, side.conditions, gpu.conditions)), definitions);
    }
    return definitions;
  };
  const auto suspect = [&](const std::string& item) {
    if (item == "fmt") return;  // It gives only the text of a panic.
    names_.add(item, formatted("`{}`, which the crate {} defines otherwise for the GPU", item, name));
  };
  const Definitions on_gpu = definitions_in(gpus_files, gpu, hosts_files);
  for (const auto& [key, hosts] : definitions_in(hosts_files, host, gpus_files)) {
    const auto gpus = on_gpu.find(key);
    if (gpus == on_gpu.end() || std::ranges::includes(hosts, gpus->second) ||
        std::ranges::includes(gpus->second, hosts)) {
      continue;
    }
    suspect(key.first);
  }
  if (!withheld.empty()) {
    Conditions::Lines more = withheld;
    more.insert(gpu.conditions.begin(), gpu.conditions.end());
    for (const File& file : gpus_files) {
      const bool is_hosts = knows_gpu || std::ranges::count(hosts_files, file.path, &File::path) > 0;
      const auto kept = all_definitions(Tokens(is_hosts ? as_compiled(file.tokens, more, gpu.conditions) : ""));
      for (const auto& it : all_definitions(Tokens(as_compiled(file.tokens, gpu.conditions, gpu.conditions)))) {
        if (!kept.contains(it)) suspect(it.first);
      }
    }
  }
  if (names_.empty()) return;
  for (const File& file : gpus_files) add_uses(Tokens(as_compiled(file.tokens, gpu.conditions, gpu.conditions)));
}

void Differences::add_uses(const Tokens& tokens) {
  const auto add = [&](std::string_view user, size_t begin, size_t end) {
    for (size_t at = begin; at < end; ++at) {
      if (tokens.is_word(at)) names_.add_use(user, tokens[at].name());
    }
  };
  for (const Item& item : named_items(tokens)) add(item.name, item.keyword, item.end);
  for (const Import& import : named_imports(tokens)) names_.add_use(import.name, import.path.back());
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (!tokens.is(at, "impl") || !(at == 0 || stubs::is_listed(" ; { } unsafe ", tokens[at - 1].text))) continue;
    // An operator or a loop calls a trait's function without naming it.
    const Item block = read_item(tokens, at, tokens.size());
    size_t type = block.of_trait + 1;
    while (type < block.body && (!tokens.is_word(type) || tokens.is(type + 1, "::"))) ++type;
    const std::string_view name = tokens[type].name();
    if (block.of_trait != 0 && name >= "A" && name < "a") add(name, block.body, block.end);
  }
}

std::vector<Doubt> Differences::doubts_in(const Tokens& tokens) const {
  std::vector<Doubt> doubts;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string* cause = tokens.is_word(at) ? names_.cause_of(tokens[at].name()) : nullptr;
    if (cause == nullptr) continue;
    doubts.push_back({at, formatted("`{}` may depend on {}, where there is no `std`, nor the host's CPU or system. "
                                    "Pass the host's value to the kernel",
                                    tokens[at].text, *cause)});
  }
  return doubts;
}

}  // namespace crosswarp::hosting
