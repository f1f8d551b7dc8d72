#include "cli/module/statics.h"

#include <algorithm>

#include "bindings/stubs/interface.h"
#include "cli/module/items.h"
#include "frontends/rust/cargo.h"

namespace crosswarp::hosting {
namespace {

// rustc's older mangling writes `<a::B>` as `_$LT$a..B$GT$`, and for the GPU it has a `$` in place of each dot. This
// gives a space for each escape.
std::string without_escapes(std::string_view symbol) {
  std::string text;
  while (!symbol.empty()) {
    size_t size = 1;
    if (symbol.starts_with("..") || (symbol.starts_with("$$") && !symbol.starts_with("$$GT$"))) {
      size = 2;
      text += "::";
    } else if (symbol[0] == '$') {
      size = symbol.starts_with("$$") ? 1 : std::min(symbol.find('$', 1), symbol.size() - 1) + 1;
      text += ' ';
    } else {
      text += symbol[0];
    }
    symbol.remove_prefix(size);
  }
  return text;
}

// The names in a demangled symbol, without those that only one of rustc's two manglings has.
struct SymbolPath {
  explicit SymbolPath(std::string_view symbol) {
    const std::string text = without_escapes(symbol);
    const Tokens tokens(text);
    for (size_t at = 0; at < tokens.size(); ++at) {
      if (tokens.is(at, "impl")) inner.clear();  // The module that it is written in.
      if (!tokens.is_word(at) || stubs::is_listed(" _ as closure for impl ", tokens[at].text)) continue;
      last = tokens[at].name();
      (tokens.is(at - 1, "::") ? inner : crates).insert(last);
    }
  }

  std::set<std::string> crates;  // What begins a path.
  std::set<std::string> inner;
  std::string last;
};

// The host's may have more names, since the slice takes a module out of the function that holds it.
bool may_be_same(const SymbolPath& gpus, const SymbolPath& hosts, const std::string& own_crate) {
  const auto is_hosts_too = [&](const std::string& crate) {
    return hosts.crates.contains(crate) || (crate == rust::kRootCrate && hosts.crates.contains(own_crate));
  };
  return gpus.last == hosts.last && std::ranges::includes(hosts.inner, gpus.inner) &&
         std::ranges::any_of(gpus.crates, is_hosts_too);
}

// False if that is not certain, as when a dependency has the name that the GPU's build gives the user's crate.
bool is_own(const SymbolPath& gpus, const std::set<std::string>& gpus_crates) {
  const std::string root(rust::kRootCrate);
  return !gpus.inner.empty() && gpus.crates.contains(root) && !gpus_crates.contains(root);
}

// One that a macro writes may be any number.
size_t module_count(CrateItems crate) {
  size_t count = 0;
  for (const File& file : crate.files()) {
    for (size_t at = 0; at < file.tokens.size(); ++at) {
      if (!file.tokens.is(at, "cuda_module") || !stubs::is_listed(" ( ) ] ", file.tokens[at + 1].text)) continue;
      const Item* item = crate.item_at(file, at);
      count += item != nullptr && item->kind == Item::Kind::kMacro ? 2 : 1;
    }
  }
  return count;
}

}  // namespace

void refuse_shared_statics(std::span<const rust::ReachedStatic> reached, const std::vector<std::string>& symbols,
                           const HostBuild& host, HostLibraries& libraries, const std::set<std::string>& gpus_crates) {
  const std::vector<SymbolPath> hosts(symbols.begin(), symbols.end());
  for (const rust::ReachedStatic& variable : reached) {
    const SymbolPath gpus(variable.symbol);
    const auto is_it = [&](const SymbolPath& it) { return may_be_same(gpus, it, host.crate); };
    const bool is_hosts = std::ranges::count(symbols, variable.symbol) > 0 || std::ranges::any_of(hosts, is_it);
    // A library cannot know what the rest of a program does with a dependency, or with an exported name, which tells
    // nothing of its crate.
    const auto is_built = [&](const std::string& crate) { return gpus_crates.contains(crate); };
    const auto is_shared = [&](const std::string& crate) { return is_built(crate) && !libraries.named(crate).empty(); };
    const bool is_open =
        !is_own(gpus, gpus_crates) && (gpus.inner.empty() || std::ranges::none_of(gpus.crates, is_built) ||
                                       std::ranges::any_of(gpus.crates, is_shared));
    if (!is_hosts && (host.is_program || !is_open)) continue;
    fail_at(variable.where,
            "{} uses the static `{}`, which can change, and {} can reach it too: the GPU would have a copy of its own. "
            "Pass its value to the kernel, or give the kernels a private static inside the module{}",
            variable.kernel, gpus.inner.empty() ? variable.symbol : gpus.last,
            host.is_program ? "the host's code" : "the host's code, here or in another crate,",
            host.is_program ? "" : ". Those kernels must be private too; their launchers stay public");
  }
}

void refuse_statics_between_modules(std::span<const rust::ReachedStatic> reached, const std::string& module,
                                    const std::filesystem::path& root) {
  const auto outside = std::ranges::find_if(reached, [&](const rust::ReachedStatic& it) {
    const SymbolPath path(it.symbol);
    return !path.crates.contains(std::string(rust::kRootCrate)) || !path.inner.contains(module);
  });
  if (outside == reached.end() || module_count(CrateItems(root)) < 2) return;
  fail_at(outside->where,
          "{} uses the static `{}`, which can change, and this crate has several #[cuda_module]s: each would have a "
          "copy of its own. Declare it inside the module, and put there every kernel that uses it",
          outside->kernel, SymbolPath(outside->symbol).last);
}

}  // namespace crosswarp::hosting
