#include "cli/module/statics.h"

#include <algorithm>

#include "bindings/stubs/interface.h"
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

}  // namespace

void refuse_shared_statics(std::span<const rust::ReachedStatic> reached, const std::vector<std::string>& symbols,
                           const HostBuild& host, HostLibraries& libraries) {
  const std::vector<SymbolPath> hosts(symbols.begin(), symbols.end());
  for (const rust::ReachedStatic& variable : reached) {
    const SymbolPath gpus(variable.symbol);
    const auto is_it = [&](const SymbolPath& it) { return may_be_same(gpus, it, host.crate); };
    // A library cannot know what the rest of a program does with a dependency.
    const auto is_open = [&](const std::string& crate) {
      return !host.is_program && crate != rust::kRootCrate && !libraries.named(crate).empty();
    };
    const bool is_dependencys =
        !gpus.crates.contains(std::string(rust::kRootCrate)) && std::ranges::any_of(gpus.crates, is_open);
    if (!is_dependencys && std::ranges::none_of(hosts, is_it)) continue;
    fail_at(variable.where,
            "{} uses the static `{}`, which can change, and {} can reach it too: the GPU would have a copy of its own. "
            "Pass its value to the kernel, or give the kernels a private static inside the module",
            variable.kernel, gpus.last,
            host.is_program ? "the host's code" : "the host's code, here or in another crate,");
  }
}

}  // namespace crosswarp::hosting
