#include "bindings/module/slice.h"

#include <algorithm>
#include <ranges>

#include "abi/base/format.h"
#include "bindings/stubs/rust.h"
#include "frontends/rust/hosted.h"

namespace crosswarp::hosting {
namespace {

using enum Item::Kind;
using stubs::is_listed;

constexpr std::string_view kPrelude =
    " AsMut AsRef Clone Copy Debug Default Drop Eq Err Fn FnMut FnOnce From Hash Into IntoIterator Iterator None Ok"
    " Option Ord PartialEq PartialOrd Result Self Send Sized Some Sync TryFrom TryInto ";

// The names that look like those of variables or parameters. They keep no function of the same name.
Slice::Words locals_in(const Tokens& tokens, size_t begin, size_t end) {
  Slice::Words locals;
  for (size_t at = begin; at < end; ++at) {
    const std::string_view stops = tokens.is(at, "fn") ? " { ; -> where " : " = ; in { ";
    if (tokens.is(at - 1, "|") && is_listed(" | , : ", tokens[at + 1].text)) locals.insert(tokens[at].name());
    if (!is_listed(" let for fn ", tokens[at].text)) continue;
    for (size_t in = at + (tokens.is(at, "fn") ? 2 : 1); in < end && !is_listed(stops, tokens[in].text); ++in)
      locals.insert(tokens[in].name());
  }
  return locals;
}

// Whether the name at `at` stands where a constant could, and its item does not declare it.
bool may_be_constant(const Tokens& tokens, size_t at, const Item& item) {
  if (!is_own_capital(tokens[at].text) || item.kind == kType || is_listed(" < :: ( { ! ", tokens[at + 1].text) ||
      is_listed(" < -> as dyn for impl ", tokens[at - 1].text)) {
    return false;
  }
  return std::ranges::none_of(std::views::iota(item.begin, item.end), [&](size_t in) {
    return tokens.is(in, tokens[at].text) && (is_listed(" < :: const static struct type ", tokens[in - 1].text) ||
                                              is_listed(" : > ", tokens[in + 1].text));
  });
}

}  // namespace

bool is_own_capital(std::string_view name) {
  return !name.empty() && std::isupper(static_cast<unsigned char>(name[0])) != 0 && !is_listed(kPrelude, name);
}

bool is_always_kept(const Import& import) {
  const Path& path = import.path;
  if (path[0] == "crosswarp") return import.name == "*" || path.back() == "Float" || path.back() == "Number";
  return path[0] == "core" ||
         (path[0] == "std" && path.size() > 1 && is_listed(" ops cmp convert iter f32 f64 ", path[1]));
}

Slice::Slice(CrateItems& crate, Module& kernels, std::filesystem::path folder)
    : crate_(crate), kernels_(kernels), folder_(std::move(folder)) {
  for (Module& module : crate.modules()) {
    for (Item& item : module.items) {
      if (item.kind == kMacro) macros_.emplace(item.name, &item);
    }
  }
  open(kernels, true);
  keep_whole(kernels);
}

Excerpt& Slice::excerpt_of(const Module& module) {
  return excerpts_.try_emplace(module.file, module.file->tokens).first->second;
}

Slice::Words Slice::words_in(const Tokens& tokens, size_t begin, size_t end) const {
  Words words;
  std::set<const Item*> seen;
  for (std::vector<std::tuple<const Tokens*, size_t, size_t>> left{{&tokens, begin, end}}; !left.empty();) {
    const auto [own, first, last] = left.back();
    left.pop_back();
    for (size_t at = first; at < last; ++at) {
      if (!own->is_word(at) || own->is(at - 1, "$")) continue;
      words.insert((*own)[at].name());
      for (auto [it, stop] = macros_.equal_range((*own)[at].name()); it != stop && own->is(at + 1, "!"); ++it) {
        const Item& macro = *it->second;
        if (seen.insert(&macro).second) left.emplace_back(&macro.parent->file->tokens, macro.keyword + 3, macro.end);
      }
    }
  }
  return words;
}

// Keeps its `mod` or its `include!`, without the attributes that the host's build alone can expand.
void Slice::declare(const Module& module, bool is_present) {
  const Item& item = *module.declaration;
  const Tokens& tokens = item.parent->file->tokens;
  Excerpt& excerpt = excerpt_of(*item.parent);
  for (size_t at = item.begin; at < item.head; at = tokens.after(at + 1)) {
    const bool is_kept =
        is_listed(" path macro_use cfg_attr ", tokens[at + 2].text) || (!is_present && tokens.is(at + 2, "cfg"));
    excerpt.mark(at, tokens.after(at + 1), is_kept);
  }
  if (item.kind == kCall) {
    const std::filesystem::path copy = module.file->path.lexically_relative(item.parent->file->path.parent_path());
    excerpt.before[item.keyword] = formatted("::core::include!({});", literal(copy));
    return;
  }
  excerpt.mark(item.head, item.body + 1);
  excerpt.mark(item.end - 1, item.end);
  // Generated code reaches into it from the kernels' module.
  if (is_present && item.head == item.keyword) excerpt.before[item.head] = "pub(crate) ";
}

void Slice::open(Module& module, bool is_present) {
  const bool is_new = opened_.insert(&module).second;
  if (module.declaration != nullptr && (is_new || is_present)) {
    open(*module.declaration->parent, is_present);
    declare(module, is_present);
  }
  if (is_new) excerpt_of(module);
  for (Item& item : module.items) {
    if (item.kind == kInnerAttribute && (is_new || is_present))
      excerpt_of(module).mark(
          item.begin, item.end,
          is_listed(" feature recursion_limit allow ", item.name) || (item.name == "cfg" && !is_present));
    if (!is_new) continue;
    if (item.kind == kCrate && item.name == "crosswarp") keep(item);
    for (const Import& import : item.imports) {
      if (is_always_kept(import) || (import.name == "*" && scope_at(module, import.path) != nullptr))
        keep(item, import);
    }
  }
  for (Module* part : is_new ? module.scope->parts : std::vector<Module*>{}) {
    const bool is_other_kernels = part->scope == kernels_.scope && part->declaration->kind == kModule;
    if (part->declaration == nullptr || (!part->declaration->is_for_host && !is_other_kernels)) open(*part);
  }
}

void Slice::keep_whole(Module& module) {
  for (Item& item : module.items) {
    if (item.is_for_host || item.kind == kInnerAttribute) continue;
    keep(item, true);
    for (Module* part : item.module != nullptr ? item.module->scope->parts : std::vector<Module*>{}) {
      if (part->declaration == &item) keep_whole(*part);
    }
    for (const Import& import : item.imports) keep(item, import);
  }
}

void Slice::keep(Item& item, bool is_whole) {
  if (item.is_for_host || item.kind == kUse || !kept_.insert(&item).second) return;
  if (item.module != nullptr) return open(*item.module);
  Module& module = *item.parent;
  open(module);
  const Tokens& tokens = module.file->tokens;
  if (item.kind == kCrate) outside_.insert(tokens[item.keyword + 2].name());
  if (item.kind == kCall) in_calls_.merge(words_in(tokens, item.keyword, item.end));
  const bool has_members = !is_whole && (item.kind == kImpl || item.kind == kTrait);
  const size_t end = has_members ? item.body + 1 : item.end;
  excerpt_of(module).mark(item.begin, end);
  excerpt_of(module).mark(item.end - 1, item.end);
  waiting_.emplace_back([=, this, &module, &item] { scan(module, item.begin, end); });
  // Those of an inherent `impl` are kept as they are named.
  for (Item& member : item.members) {
    if (has_members && (item.kind == kTrait || item.of_trait != 0)) keep_member(member);
    if (!has_members) kept_.insert(&member);
  }
}

// A method that only a host can compile may still be what a call means. So it stays, and fails the build if it is
// reached.
void Slice::keep_member(Item& member) {
  Module& module = *member.parent;
  const Tokens& tokens = module.file->tokens;
  if (member.kind != kFunction || !tokens.is(member.keyword - 1, "const")) {
    if (member.kind == kFunction && needs_host(module, member.keyword, member.body)) return;
    const auto names_gpu = [&](size_t at) { return tokens.is(at, "\"nvptx64\""); };
    if (member.kind == kFunction && !member.is_for_host && needs_host(module, member.body, member.end) &&
        std::ranges::none_of(std::views::iota(member.body, member.end), names_gpu)) {
      if (!kept_.insert(&member).second) return;
      const std::string place =
          formatted("{}:{}", module.file->path.lexically_proximate(folder_).native(), tokens[member.keyword].line);
      excerpt_of(module).mark(member.begin, member.body);
      excerpt_of(module).before[member.body] = formatted(
          R"({{ unsafe extern "C" {{ #[link_name = {}] safe fn reached(); }} reached(); ::core::unreachable!() }})",
          literal(formatted("crosswarp.marker.{}{}", rust::kHostOnlyMarker, place)));
      waiting_.emplace_back([this, &module, &member] { scan(module, member.begin, member.body); });
      return;
    }
  }
  keep(member);
}

void Slice::keep(Item& use, const Import& import) {
  if (use.is_for_host || !kept_imports_.insert(&import).second) return;
  Module& module = *use.parent;
  if (kept_.insert(&use).second) {
    // Each leaf that is kept is written with its whole path, since a prefix that is left over may not exist.
    excerpt_of(module).mark(use.begin, use.keyword + 1);
    excerpt_of(module).mark(use.end - 1, use.end);
    excerpt_of(module).after[use.keyword] = " {";
    excerpt_of(module).before[use.end - 1] = "}";
  }
  const auto raw = [](std::string_view word) {
    const bool is_keyword =
        stubs::is_reserved_in_rust(word) && !is_listed(" crate self super Self _ Err None Ok Some ", word);
    return formatted("{}{}", is_keyword ? "r#" : "", word);
  };
  const std::string name = import.name == "*"                  ? "::*"
                           : import.name == import.path.back() ? ""
                                                               : " as " + raw(import.name);
  excerpt_of(module).before[import.begin] = formatted("{}{}, ", joined(import.path, "::", raw), name);
  open(module);
  waiting_.emplace_back([this, &module, &import] { follow(module, import.path); });
}

void Slice::scan(Module& module, size_t begin, size_t end) {
  const Tokens& tokens = module.file->tokens;
  const Words locals = locals_in(tokens, begin, end);
  const Item* whole = crate_.item_at(*module.file, begin);
  for (size_t at = begin; at < end; ++at) {
    const std::string_view included = tokens[at + 3].text;
    // The copy is in another folder.
    if (tokens[at].text.starts_with("include") && tokens.is(at + 1, "!") && included.starts_with('"') &&
        !included.starts_with("\"/")) {
      excerpt_of(module).before[at + 3] =
          formatted("::core::concat!({}, ", literal(module.file->path.parent_path() / ""));
      excerpt_of(module).after[at + 3] = ")";
    }
    for (const Import& import : tokens.is(at, "use") ? imports_at(tokens, at) : std::vector<Import>{}) {
      follow(module, import.path);
      Module* all = import.name == "*" ? scope_at(module, import.path) : nullptr;
      for (size_t in = begin; all != nullptr && in < end; ++in)
        want(*all, tokens[in].name(), locals.contains(tokens[in].name()));
    }
    if (tokens.is_word(at) && !begins_path(tokens, at)) members_.insert(tokens[at].name());
    if (!begins_path(tokens, at)) continue;
    const Path path = path_at(tokens, at);
    members_.insert(path.begin() + 1, path.end());
    const bool may_be_local = path.size() == 1 && !is_listed(" ( :: ! ", tokens[at + 1].text) &&
                              (locals.contains(path[0]) || tokens.is(at + 1, ":"));
    if (!follow(module, path, may_be_local) && path.size() == 1 && may_be_constant(tokens, at, *whole)) {
      for (const Module* scope : visible_scopes(module)) doubtful_.insert(scope);
    }
    if (tokens.is(at + 1, "!")) scan_macro(module, path.back());
  }
}

// Its names mean what they do where it is called.
void Slice::scan_macro(Module& module, std::string_view name) {
  for (auto [it, last] = macros_.equal_range(name); it != last; ++it) {
    Item& macro = *it->second;
    keep(macro);
    if (macro.parent->scope == module.scope) continue;
    for (const std::string_view word : words_in(macro.parent->file->tokens, macro.keyword + 3, macro.end))
      want(module, word, false);
  }
}

bool Slice::follow(Module& module, const Path& path, bool may_be_local) {
  const bool is_found = want(module, path[0], may_be_local);
  // A function or a macro may have its crate's name.
  if (path.size() > 1 ? resolve(module, {path[0]}) == nullptr : !is_found && !may_be_local) outside_.insert(path[0]);
  for (size_t size = 1; size <= path.size(); ++size) {
    Module* inside = scope_at(module, {path.begin(), path.begin() + static_cast<ptrdiff_t>(size)});
    if (inside == nullptr) break;
    open(*inside);
    if (size < path.size()) want(*inside, path[size], false);
  }
  return is_found;
}

// It keeps what a glob gives too, if the scope's own of that name may be left out by a `cfg`.
bool Slice::want(Module& module, std::string_view name, bool may_be_local) {
  Module& scope = *module.scope;
  // A variable may hide a function, but not a constant, which may be in a pattern.
  may_be_local = may_be_local && !is_own_capital(name);
  const auto [known, is_new] = wanted_.try_emplace({&scope, name, may_be_local}, false);
  bool& is_found = known->second;
  if (!is_new || name == "_" || name == "*") return is_found;
  bool is_certain = false;
  for (auto [it, last] = scope.named.equal_range(name); it != last; ++it) {
    Item& item = *it->second;
    if (may_be_local && item.kind != kValue) continue;
    keep(item);
    is_found = true;
    is_certain |= !item.is_conditional;
  }
  for (auto [it, last] = scope.imported.equal_range(name); it != last && !may_be_local; ++it) {
    keep(*it->second.first, *it->second.second);
    is_found = true;
    is_certain |= !it->second.first->is_conditional;
  }
  for (auto [it, last] = scope.imported.equal_range("*"); it != last && !is_certain; ++it) {
    const auto [use, glob] = it->second;
    if (Module* all = scope_at(scope, glob->path)) {
      is_found |= want(*all, name, may_be_local);
    } else if (const Item* variants = resolve(scope, glob->path)) {
      const bool has_it = words_in(variants->parent->file->tokens, variants->body, variants->end).contains(name);
      if (has_it) keep(*use, *glob);
      is_found |= has_it;
    }
  }
  return is_found;
}

bool Slice::keep_path(std::string_view text) {
  const Tokens tokens(paths_.emplace_back(text));
  size_t at = 0;
  const Path path = path_at(tokens, at);
  follow(kernels_, path);
  return resolve(kernels_, path) != nullptr;
}

void Slice::keep_fragment(Module& module, size_t begin, size_t end, const std::string& before,
                          const std::string& after) {
  open(module, true);
  excerpt_of(module).mark(begin, end);
  excerpt_of(module).before[begin] = before;
  excerpt_of(module).after[end - 1] += after;
  scan(module, begin, end);
}

void Slice::append(const std::string& text) { excerpt_of(kernels_).before[kernels_.declaration->end - 1] += text; }

std::map<std::filesystem::path, std::string> Slice::files() {
  do {
    while (!waiting_.empty()) {
      for (const auto& step : std::exchange(waiting_, {})) step();
    }
  } while (keep_unnamed());
  std::map<std::filesystem::path, std::string> texts;
  for (const auto& [file, excerpt] : excerpts_) texts[file->path] = excerpt.text();
  return texts;
}

}  // namespace crosswarp::hosting
