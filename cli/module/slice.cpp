#include "cli/module/slice.h"

#include <algorithm>
#include <ranges>

#include "abi/base/format.h"
#include "bindings/stubs/rust.h"

namespace crosswarp::hosting {
namespace {

using enum Item::Kind;
using stubs::is_listed;

constexpr std::string_view kPrelude =
    " AsMut AsRef Clone Copy Debug Default Drop Eq Err Fn FnMut FnOnce From Hash Into IntoIterator Iterator None Ok"
    " Option Ord PartialEq PartialOrd Result Self Send Sized Some Sync TryFrom TryInto ";

// The names that look like those of variables or parameters. They keep no function of the same name.
Words locals_in(const Tokens& tokens, size_t begin, size_t end) {
  Words locals;
  for (size_t at = begin; at < end; ++at) {
    const std::string_view stops = tokens.is(at, "fn") ? " { ; -> where " : " = ; in { ";
    if (tokens.is(at - 1, "|") && is_listed(" | , : ", tokens[at + 1].text)) locals.insert(tokens[at].name());
    if (!is_listed(" let for fn ", tokens[at].text)) continue;
    for (size_t in = at + (tokens.is(at, "fn") ? 2 : 1); in < end && !is_listed(stops, tokens[in].text); ++in)
      locals.insert(tokens[in].name());
  }
  return locals;
}

// Also the names in a format string.
void add_words(const Token& token, Words& words) {
  if (token.kind == Token::Kind::kWord) words.insert(token.name());
  const std::string_view text = token.kind == Token::Kind::kLiteral ? token.text : "";
  for (size_t at = 0; (at = text.find_first_of("{:.", at)) != std::string_view::npos;) {
    ++at;
    words.insert(text.substr(at, text.find_first_of("{}:.$", at) - at));
  }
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

Slice::Slice(CrateItems& crate, Module& kernels, std::filesystem::path folder, Demands& demands, Libraries libraries)
    : crate_(crate),
      kernels_(kernels),
      folder_(std::move(folder)),
      demands_(demands),
      libraries_(std::move(libraries)) {
  open(kernels, true);
  std::vector<Excerpt> fragments;
  fragments.reserve(demands.fragments.size());
  for (const Fragment& fragment : demands.fragments) fragments.push_back(add(fragment));
  keep_whole(kernels);
  excerpt_of(kernels).before[kernels.declaration->end - 1] += demands.appended;
  for (const std::string& path : demands.paths) {
    size_t at = 0;
    follow(kernels, path_at(Tokens(path), at));
  }
  finish();
  const Words certain = outside_;
  is_wide_ = true;
  open(crate.root());
  finish();
  outside_ = certain;
  for (size_t i = 0; i < fragments.size(); ++i) place(demands.fragments[i], std::move(fragments[i]));
  for (auto& [file, excerpt] : excerpts_) files_[file->path] = excerpt.text();
}

void Slice::finish() {
  do {
    while (!waiting_.empty()) {
      for (const auto& step : std::exchange(waiting_, {})) step();
    }
  } while (keep_unnamed());
}

// It stays on its own lines, unless those are inside an `impl` that is kept: then it follows that.
void Slice::place(const Fragment& fragment, Excerpt own) {
  Excerpt& excerpt = excerpt_of(*fragment.item->parent);
  const auto kept = kept_.find(fragment.item);
  if (kept == kept_.end() || kept->second != Stand::kItself) {
    excerpt.mark(fragment.begin, fragment.end);
    excerpt.before.merge(own.before);
    excerpt.after.merge(own.after);
    return;
  }
  own.mark(fragment.begin, fragment.end);
  std::string text = own.text();
  std::ranges::replace(text, '\n', ' ');
  excerpt.after[fragment.item->end - 1] += text.substr(text.find_first_not_of(' '));
}

// Keeps what it names. It gives the texts that go beside its tokens.
Excerpt Slice::add(const Fragment& fragment) {
  Module& module = *fragment.item->parent;
  open(module, true);
  const Item& function = fragment.item->innermost_at(fragment.begin);
  reject(function, &function != fragment.item ? Stand::kSignature : Stand::kName, "it launches a kernel");
  Excerpt own = demands_.conditions.excerpt_of(module.file->tokens);
  own.before[fragment.begin] = fragment.before;
  scan(module, fragment.begin, fragment.end, own);
  own.after[fragment.end - 1] += fragment.after;
  return own;
}

Excerpt& Slice::excerpt_of(const Module& module) {
  const auto known = excerpts_.find(module.file);
  if (known != excerpts_.end()) return known->second;
  return excerpts_.emplace(module.file, demands_.conditions.excerpt_of(module.file->tokens)).first->second;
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
    keep(item);
    for (Module* part : item.module != nullptr ? item.module->scope->parts : std::vector<Module*>{}) {
      if (part->declaration == &item) keep_whole(*part);
    }
    for (const Import& import : item.imports) keep(item, import);
  }
}

void Slice::keep(Item& item, const Item* owner) {
  if (item.is_for_host || item.kind == kUse || !kept_.try_emplace(&item).second) return;
  if (item.module != nullptr) return open(*item.module);
  Module& module = *item.parent;
  open(module);
  const Stand stand = kept_[&item] = stand_of(item, owner);
  if (stand != Stand::kItself) put_stand_in(item, owner, stand);
  if (stand > Stand::kSignature) return;

  const Tokens& tokens = module.file->tokens;
  if (item.kind == kCrate) outside_.insert(tokens[item.keyword + 2].name());
  if (item.kind == kCall) in_calls_.merge(crate_.words_in(tokens, item.keyword, item.end));
  const bool has_members = item.kind == kImpl || item.kind == kTrait;
  const size_t end = stand == Stand::kSignature ? item.body : has_members ? item.body + 1 : item.end;
  excerpt_of(module).mark(item.begin, end);
  if (has_members) excerpt_of(module).mark(item.end - 1, item.end);
  waiting_.emplace_back([=, this, &module, &item] { scan(module, item.begin, end, excerpt_of(module)); });
  // Those of an inherent `impl` are kept as they are named.
  for (Item& member : item.members) {
    if (item.kind == kTrait || item.of_trait != 0 || (has_members && is_kernels(module))) keep(member, &item);
  }
}

void Slice::keep(Item& use, const Import& import) {
  if (use.is_for_host || demands_.rejections.contains(&import) || !kept_imports_.insert(&import).second) return;
  Module& module = *use.parent;
  if (kept_.try_emplace(&use).second) {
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

void Slice::scan(Module& module, size_t begin, size_t end, Excerpt& excerpt) {
  const Tokens& tokens = module.file->tokens;
  const Words locals = locals_in(tokens, begin, end);
  for (size_t at = begin; at < end; ++at) add_words(tokens[at], words_);
  const Item* whole = crate_.item_at(*module.file, begin);
  for (size_t at = begin; at < end; ++at) {
    const std::string_view included = tokens[at + 3].text;
    // The copy is in another folder.
    if (tokens[at].text.starts_with("include") && tokens.is(at + 1, "!") && included.starts_with('"') &&
        !included.starts_with("\"/")) {
      excerpt.before[at + 3] = formatted("::core::concat!({}, ", literal(module.file->path.parent_path() / ""));
      excerpt.after[at + 3] = ")";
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
  for (auto [it, last] = crate_.macros().equal_range(name); it != last; ++it) {
    Item& macro = *it->second;
    keep(macro);
    if (macro.parent->scope == module.scope) continue;
    for (const std::string_view word : crate_.words_in(macro.parent->file->tokens, macro.keyword + 3, macro.end))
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
      const bool has_it = crate_.words_in(variants->parent->file->tokens, variants->body, variants->end).contains(name);
      if (has_it) keep(*use, *glob);
      is_found |= has_it;
    }
  }
  return is_found;
}

}  // namespace crosswarp::hosting
