// The Slice's rules for items that no path leads to, but that change what kept code means: `impl`s, traits in scope,
// calls of macros, and other crates' globs.
#include <algorithm>

#include "bindings/stubs/rust.h"
#include "cli/module/slice.h"

namespace crosswarp::hosting {
namespace {

constexpr size_t kMaxAliases = 32;  // In a chain.
constexpr std::string_view kPrimitives = " bool char f32 f64 i128 i16 i32 i64 i8 isize str u128 u16 u32 u64 u8 usize ";

// The parameters that are declared in angle brackets at `open`, if there are any.
Words generics_of(const Tokens& tokens, size_t open) {
  Words names;
  const size_t end = tokens.is(open, "<") ? tokens.after_angles(open) : open;
  for (size_t at = open + 1; at < end; at = tokens.is(at, "<") ? tokens.after_angles(at) : tokens.after(at)) {
    if (stubs::is_listed(" < , const ", tokens[at - 1].text)) names.insert(tokens[at].name());
  }
  return names;
}

// Past its generic parameters.
size_t first_of_header(const Tokens& tokens, const Item& item) {
  return tokens.is(item.keyword + 1, "<") ? tokens.after_angles(item.keyword + 1) : item.keyword + 1;
}

}  // namespace

std::optional<bool> Slice::are_kept(Module& module, size_t begin, size_t end, const Words& generics, size_t depth) {
  const Tokens& tokens = module.file->tokens;
  std::optional<bool> verdict;
  for (size_t at = begin; at < end && !tokens.is(at, "where") && verdict != false; ++at) {
    if (!begins_path(tokens, at)) continue;
    const Path path = path_at(tokens, at);
    if (generics.contains(path[0])) continue;
    const Item* named = resolve(module, path);
    if (named != nullptr && !kept_.contains(named) && named->parent->file->tokens.is(named->keyword, "type")) {
      const auto aliased = depth < kMaxAliases
                               ? are_kept(*named->parent, named->keyword + 2, named->end,
                                          generics_of(named->parent->file->tokens, named->keyword + 2), depth + 1)
                               : false;
      verdict = aliased ? aliased : verdict;
    } else if (named != nullptr) {
      verdict = kept_.contains(named);
    } else if (const Path whole = spelled_out(module, path);
               whole.size() > 1 && !stubs::is_listed(" crate self super ", whole[0])) {
      // Of a library that the kernels do not use.
      if (!stubs::is_listed(" core std crosswarp ", whole[0]) && !outside_.contains(whole[0])) verdict = false;
    } else if (whole.back().size() > 1 && is_own_capital(whole.back()) && in_calls_.contains(whole.back())) {
      verdict = true;
    }
  }
  return verdict;
}

bool Slice::is_needed_impl(Item& item) {
  Module& module = *item.parent;
  const size_t first = first_of_header(module.file->tokens, item);
  if (are_kept(module, first, item.body, generics_of(module.file->tokens, item.keyword + 1)) != true ||
      needs_host(module, first, item.body))
    return false;
  // Another crate's trait cannot do without a member, and no kernel can use one with the host's types.
  size_t at = first;
  const bool is_foreign = item.of_trait != 0 && resolve(module, path_at(module.file->tokens, at)) == nullptr;
  const auto is_hosts = [&](const Item& member) { return needs_host(module, member.keyword, member.body); };
  return !is_foreign || std::ranges::none_of(item.members, is_hosts);
}

// An `impl` holds everywhere, even if it is written inside a function or a constant.
bool Slice::holds_needed_impl(Item& item) {
  const Tokens& tokens = item.parent->file->tokens;
  for (size_t at = item.keyword + 1; at < item.end; ++at) {
    if (!tokens.is(at, "impl") || !stubs::is_listed(" { } ; ] unsafe ", tokens[at - 1].text)) continue;
    const Item inner = read_item(tokens, at, item.end);
    const size_t first = first_of_header(tokens, inner);
    const Words generics = generics_of(tokens, at + 1);
    const bool is_for_own =
        item.name == "_" || are_kept(*item.parent, std::max(first, inner.of_trait), inner.body, generics) == true;
    if (is_for_own && are_kept(*item.parent, first, inner.body, generics) == true) return true;
  }
  return false;
}

// It may declare a name that is wanted, or implement something that is kept.
bool Slice::is_needed_call(Item& item) {
  Module& module = *item.parent;
  const Tokens& tokens = module.file->tokens;
  size_t at = item.keyword;
  const std::string_view macro = path_at(tokens, at).back();
  if (is_wide_ || item.module != nullptr || stubs::is_listed(" compile_error include_kernels thread_local ", macro))
    return false;
  const bool is_own = crate_.macros().contains(macro);
  if (!is_own && doubtful_.contains(module.scope)) return true;
  const Words words = crate_.words_in(tokens, item.keyword, item.end);
  const bool may_implement = !is_own || words.contains("impl") || words.contains("derive");
  return std::ranges::any_of(words, [&](std::string_view word) {
    if (stubs::is_reserved_in_rust(word) || stubs::is_listed(kPrimitives, word) || crate_.macros().contains(word))
      return false;
    if (const Item* named = resolve(module, {word}))
      return may_implement && named->module == nullptr && kept_.contains(named);
    if (may_implement && word.size() > 1 && is_own_capital(word) && in_calls_.contains(word)) return true;
    // It could not declare what its scope has already.
    const bool is_taken = module.scope->named.contains(word) || module.scope->imported.contains(word);
    const bool is_lower = std::islower(static_cast<unsigned char>(word[0])) != 0;
    return !is_taken && (is_own_capital(word) || (is_lower && is_own)) &&
           wanted_.contains({module.scope, word, false}) && !stubs::is_listed(" core std crosswarp ", word);
  });
}

bool Slice::is_needed(Item& item) {
  const bool is_open = opened_.contains(item.parent);
  const Tokens& tokens = item.parent->file->tokens;
  if (is_wide_ && is_open && words_.contains(item.name) && item.name != "_" &&
      item.kind != Item::Kind::kInnerAttribute && item.kind != Item::Kind::kCrate) {
    // Another module's kernel is not one of these, and a host often has a function with a kernel's name.
    const bool has_kernels_name = item.kind == Item::Kind::kFunction && kernels_.scope->named.contains(item.name) &&
                                  !members_.contains(item.name);
    if (!has_kernels_name && !crate_.words_in(tokens, item.begin, item.head).contains("kernel")) return true;
  }
  switch (item.kind) {
    case Item::Kind::kImpl: return is_needed_impl(item);
    case Item::Kind::kCall: return is_needed_call(item);
    case Item::Kind::kTrait:
      return is_open && std::ranges::any_of(item.members, [&](const Item& it) { return is_named(it); });
    case Item::Kind::kFunction:
    case Item::Kind::kValue: return holds_needed_impl(item);
    default: return false;
  }
}

bool Slice::is_needed(Module& module, const Import& import) {
  const Path& path = import.path;
  if (const Item* named = resolve(module, path)) {
    const bool is_in_use = named->kind == Item::Kind::kTrait &&
                           std::ranges::any_of(named->members, [&](const Item& it) { return is_named(it); });
    return is_in_use || (is_wide_ && words_.contains(import.name));
  }
  const bool is_glob = import.name == "*";
  const Library* library = libraries_(path[0]);
  if (is_glob && doubtful_.contains(module.scope)) return true;
  // Any of these may be a trait.
  const bool may_be_trait = is_glob || import.name == "_" || is_own_capital(import.name);
  if (library == nullptr && !is_wide_) return false;
  if (library == nullptr)
    return (path[0] == "std" && may_be_trait && !is_hosts(path)) || (words_.contains(import.name) && !is_hosts(path));
  if (outside_.contains(path[0]) && (may_be_trait || (is_wide_ && words_.contains(import.name)))) return true;
  const auto is_called = [&](const auto& trait) {
    return (is_glob || trait.first == path.back()) &&
           std::ranges::any_of(trait.second, [&](const std::string& it) { return members_.contains(it); });
  };
  const auto is_missing = [&](const std::string& name) {
    const auto wanted = wanted_.find({module.scope, name, false});
    return wanted != wanted_.end() && !wanted->second;
  };
  return !is_wide_ && (std::ranges::any_of(library->traits, is_called) ||
                       (is_glob && std::ranges::any_of(library->items, is_missing)));
}

bool Slice::keep_unnamed() {
  const size_t before = kept_.size() + kept_imports_.size();
  for (Module& module : crate_.modules()) {
    const Module* around = &module;
    while (!opened_.contains(around) && !around->declaration->is_for_host) around = around->declaration->parent;
    if (!opened_.contains(around)) continue;
    for (Item& item : module.items) {
      if (item.is_for_host) continue;
      if (!kept_.contains(&item) && is_needed(item)) keep(item);
      for (Item& member : item.members) {
        const bool is_there =
            item.kind == Item::Kind::kImpl && kept_.contains(&item) && kept_.at(&item) == Stand::kItself;
        if (is_there && (is_named(member) || member.kind == Item::Kind::kCall)) keep(member, &item);
      }
      for (const Import& import : item.imports) {
        if (opened_.contains(&module) && !kept_imports_.contains(&import) && is_needed(module, import))
          keep(item, import);
      }
    }
  }
  return kept_.size() + kept_imports_.size() > before;
}

}  // namespace crosswarp::hosting
