#include "cli/module/names.h"

#include <algorithm>

#include "bindings/stubs/interface.h"

namespace crosswarp::hosting {
namespace {

using enum Item::Kind;
using stubs::is_listed;

constexpr std::string_view kHostMacros = " dbg eprint eprintln format print println vec ";
constexpr std::string_view kHostMethods = " to_owned to_string to_vec ";
constexpr std::string_view kHostsOfStd =
    " Arc Instant Mutex OnceLock RwLock boxed collections env fs io net path process rc string thread vec ";
constexpr std::string_view kHostsOfCrate =
    " Call Device Error Graph Kernel Package Pinned Result Stream StreamTensor Tensor TensorRef TensorView "
    "TensorViewMut ";

// Answers one question. It asks each scope for a name only once, so cycles of imports end, and cost little.
class Resolver {
 public:
  std::vector<Module*> visible_scopes(Module& module) {
    std::vector<Module*> scopes{module.scope};
    for (size_t i = 0; i < scopes.size(); ++i) {
      for (Module* all : globs_of(*scopes[i])) {
        if (std::ranges::count(scopes, all) == 0) scopes.push_back(all);
      }
    }
    return scopes;
  }

  Item* resolve(Module& module, const Path& path) {
    Module* around = scope_at(module, {path.begin(), path.end() - 1});
    return around == nullptr ? nullptr : lookup(*around, path.back());
  }

  Module* scope_at(Module& module, const Path& path) {
    Module* at = module.scope;
    for (const std::string_view segment : path) {
      while (segment == "crate" && at->parent() != nullptr) at = at->parent();
      if (segment == "super") {
        at = at->parent();
      } else if (segment != "self" && segment != "crate") {
        const Item* item = lookup(*at, segment);
        at = item != nullptr ? item->module : nullptr;
      }
      if (at == nullptr) break;
    }
    return at;
  }

 private:
  // Copied, since it grows while a glob's own path is sought through the others.
  std::vector<Module*> globs_of(Module& scope) {
    const auto [known, is_new] = globs_.try_emplace(&scope);
    for (auto [it, last] = scope.imported.equal_range("*"); it != last && is_new; ++it) {
      if (Module* all = scope_at(scope, it->second.second->path)) known->second.push_back(all);
    }
    return known->second;
  }

  Item* lookup_own(Module& scope, std::string_view name) {
    for (auto [it, last] = scope.named.equal_range(name); it != last; ++it) {
      if (it->second->kind == kType || it->second->kind == kTrait || it->second->kind == kModule) return it->second;
    }
    if (!scope.imported.contains(name)) return nullptr;
    const auto [known, is_new] = imports_.try_emplace({&scope, name});
    for (auto [it, last] = scope.imported.equal_range(name); it != last && is_new && known->second == nullptr; ++it)
      known->second = resolve(scope, it->second.second->path);
    return known->second;
  }

  Item* lookup(Module& scope, std::string_view name) {
    if (Item* item = lookup_own(scope, name); item != nullptr || scope.imported.contains(name)) return item;
    for (Module* other : visible_scopes(scope)) {
      if (Item* item = lookup_own(*other, name)) return item;
    }
    return nullptr;
  }

  std::map<const Module*, std::vector<Module*>> globs_;
  std::map<std::pair<const Module*, std::string_view>, Item*> imports_;
};

}  // namespace

bool begins_path(const Tokens& tokens, size_t at) {
  if (tokens.is(at - 1, "$")) return tokens.is(at, "crate");
  return tokens.is_word(at) && !tokens.is(at - 1, ".") && !tokens.are(at - 2, {">", "::"}) &&
         !(tokens.is(at - 3, "$") && tokens.is(at - 1, "::"));
}

Path path_at(const Tokens& tokens, size_t& at) {
  Path path{tokens[at].name()};
  while (tokens.is(at + 1, "::") && tokens.is_word(at + 2)) path.push_back(tokens[at += 2].name());
  return path;
}

Item* resolve(Module& module, const Path& path) { return Resolver().resolve(module, path); }
Module* scope_at(Module& module, const Path& path) { return Resolver().scope_at(module, path); }
std::vector<Module*> visible_scopes(Module& module) { return Resolver().visible_scopes(module); }

Path spelled_out(Module& module, Path path) {
  for (const Module* scope : visible_scopes(module)) {
    if (scope->named.contains(path[0])) break;
    const auto import = scope->imported.find(path[0]);
    if (import == scope->imported.end()) continue;
    const Path& imported = import->second.second->path;
    path.erase(path.begin());
    path.insert(path.begin(), imported.begin(), imported.end());
    break;
  }
  return path;
}

bool is_hosts(const Path& path) {
  const auto has = [&](std::string_view list) {
    return std::ranges::any_of(path, [&](auto it) { return is_listed(list, it); });
  };
  return (path[0] == "std" && has(kHostsOfStd)) || (path[0] == "crosswarp" && has(kHostsOfCrate));
}

bool needs_host(Module& module, size_t begin, size_t end) {
  const Tokens& tokens = module.file->tokens;
  for (size_t at = begin; at < end; ++at) {
    if (tokens.is(at - 1, ".") && tokens.is(at + 1, "(") && is_listed(kHostMethods, tokens[at].text)) return true;
    if (!begins_path(tokens, at)) continue;
    const bool is_declared = is_listed(" type fn const ", tokens[at - 1].text);
    const Path written = path_at(tokens, at);
    if (tokens.is(at + 1, "!") && is_listed(kHostMacros, written.back())) return true;
    if (is_declared || (written.size() == 1 && std::islower(static_cast<unsigned char>(written[0][0])) != 0)) continue;
    const Path path = spelled_out(module, written);
    if (is_hosts(path)) return true;
    // From the prelude, or from `crosswarp::*`.
    if (is_listed(" Box String Vec Device Stream Tensor TensorRef ", path[0]) && resolve(module, {path[0]}) == nullptr)
      return true;
  }
  return false;
}

}  // namespace crosswarp::hosting
