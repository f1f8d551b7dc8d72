#include "bindings/module/names.h"

#include <algorithm>

#include "bindings/stubs/interface.h"

namespace crosswarp::hosting {
namespace {

using enum Item::Kind;
using stubs::is_listed;

constexpr size_t kMaxImports = 32;  // In a chain.

constexpr std::string_view kHostMacros = " dbg eprint eprintln format print println vec ";
constexpr std::string_view kHostMethods = " to_owned to_string to_vec ";
constexpr std::string_view kHostsOfStd =
    " Arc Instant Mutex OnceLock RwLock boxed collections env fs io net path process rc string thread vec ";
constexpr std::string_view kHostsOfCrate =
    " Call Device Error Graph Kernel Package Pinned Result Stream StreamTensor Tensor TensorRef TensorView "
    "TensorViewMut ";

Module* scope_at(Module& module, const Path& path, size_t depth);

std::vector<Module*> visible_scopes(Module& module, size_t depth) {
  std::vector<Module*> scopes{module.scope};
  for (size_t i = 0; i < scopes.size() && depth < kMaxImports; ++i) {
    Module& scope = *scopes[i];
    for (auto [it, last] = scope.imported.equal_range("*"); it != last; ++it) {
      const Path& path = it->second.second->path;
      // A glob's own path is sought through other globs only once, or that would take exponential time.
      const bool is_direct =
          is_listed(" crate self super ", path[0]) || scope.named.contains(path[0]) || scope.imported.contains(path[0]);
      Module* all = is_direct || depth == 0 ? scope_at(scope, path, depth + 1) : nullptr;
      if (all != nullptr && std::ranges::count(scopes, all) == 0) scopes.push_back(all);
    }
  }
  return scopes;
}

Item* lookup_in(Module& scope, std::string_view name, size_t depth) {
  for (auto [it, last] = scope.named.equal_range(name); it != last; ++it) {
    if (it->second->kind == kType || it->second->kind == kTrait || it->second->kind == kModule) return it->second;
  }
  for (auto [it, last] = scope.imported.equal_range(name); it != last && depth < kMaxImports; ++it) {
    const Path& path = it->second.second->path;
    Module* around = path[0] == name ? nullptr : scope_at(scope, {path.begin(), path.end() - 1}, depth + 1);
    for (Module* inner : around != nullptr ? visible_scopes(*around, depth + 1) : std::vector<Module*>{}) {
      if (Item* item = inner == &scope && path.back() == name ? nullptr : lookup_in(*inner, path.back(), depth + 1))
        return item;
    }
  }
  return nullptr;
}

Item* lookup(Module& module, std::string_view name, size_t depth) {
  if (Item* item = lookup_in(*module.scope, name, depth); item != nullptr || module.scope->imported.contains(name))
    return item;
  for (Module* scope : visible_scopes(module, depth)) {
    if (Item* item = lookup_in(*scope, name, depth)) return item;
  }
  return nullptr;
}

Module* scope_at(Module& module, const Path& path, size_t depth) {
  Module* at = module.scope;
  for (const std::string_view segment : path) {
    while (segment == "crate" && at->parent() != nullptr) at = at->parent();
    if (segment == "super") {
      at = at->parent();
    } else if (segment != "self" && segment != "crate") {
      const Item* item = lookup(*at, segment, depth);
      at = item != nullptr ? item->module : nullptr;
    }
    if (at == nullptr) break;
  }
  return at;
}

}  // namespace

bool begins_path(const Tokens& tokens, size_t at) {
  return tokens.is_word(at) && !tokens.is(at - 1, ".") && !tokens.is(at - 1, "$") && !tokens.are(at - 2, {">", "::"});
}

Path path_at(const Tokens& tokens, size_t& at) {
  Path path{tokens[at].name()};
  while (tokens.is(at + 1, "::") && tokens.is_word(at + 2)) path.push_back(tokens[at += 2].name());
  return path;
}

Item* resolve(Module& module, const Path& path) {
  Module* around = scope_at(module, {path.begin(), path.end() - 1}, 0);
  return around == nullptr ? nullptr : lookup(*around, path.back(), 0);
}

Module* scope_at(Module& module, const Path& path) { return scope_at(module, path, 0); }

std::vector<Module*> visible_scopes(Module& module) { return visible_scopes(module, 0); }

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
    const auto has = [&](std::string_view list) {
      return std::ranges::any_of(path, [&](auto it) { return is_listed(list, it); });
    };
    if ((path[0] == "std" && has(kHostsOfStd)) || (path[0] == "crosswarp" && has(kHostsOfCrate))) return true;
    // From the prelude, or from `crosswarp::*`.
    if (is_listed(" Box String Vec Device Stream Tensor TensorRef ", path[0]) && resolve(module, {path[0]}) == nullptr)
      return true;
  }
  return false;
}

}  // namespace crosswarp::hosting
