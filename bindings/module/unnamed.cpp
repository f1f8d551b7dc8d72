// The Slice's rules for items that no path leads to, but that change what kept code means: `impl`s, traits in scope,
// calls of macros, and other crates' globs.
#include <algorithm>

#include "bindings/module/slice.h"
#include "bindings/stubs/rust.h"

namespace crosswarp::hosting {
namespace {

constexpr size_t kMaxAliases = 32;  // In a chain.
constexpr std::string_view kPrimitives = " bool char f32 f64 i128 i16 i32 i64 i8 isize str u128 u16 u32 u64 u8 usize ";

// Past its generic parameters.
size_t first_of_header(const Tokens& tokens, const Item& item) {
  return tokens.is(item.keyword + 1, "<") ? tokens.after_angles(item.keyword + 1) : item.keyword + 1;
}

}  // namespace

std::optional<bool> Slice::are_kept(Module& module, size_t begin, size_t end, size_t depth) {
  const Tokens& tokens = module.file->tokens;
  std::optional<bool> verdict;
  for (size_t at = begin; at < end && !tokens.is(at, "where") && verdict != false; ++at) {
    if (!begins_path(tokens, at)) continue;
    const Path path = path_at(tokens, at);
    const Item* named = resolve(module, path);
    if (named != nullptr && !kept_.contains(named) && named->parent->file->tokens.is(named->keyword, "type")) {
      const auto aliased =
          depth < kMaxAliases ? are_kept(*named->parent, named->keyword + 2, named->end, depth + 1) : false;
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
  if (are_kept(module, first, item.body) != true || needs_host(module, first, item.body)) return false;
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
    const bool is_for_own =
        item.name == "_" || are_kept(*item.parent, std::max(first, inner.of_trait), inner.body) == true;
    if (is_for_own && are_kept(*item.parent, first, inner.body) == true) return true;
  }
  return false;
}

// It may declare a name that is wanted, or implement something that is kept.
bool Slice::is_needed_call(Item& item) {
  Module& module = *item.parent;
  const Tokens& tokens = module.file->tokens;
  size_t at = item.keyword;
  const std::string_view macro = path_at(tokens, at).back();
  if (item.module != nullptr || stubs::is_listed(" compile_error include_kernels thread_local ", macro)) return false;
  const bool is_own = macros_.contains(macro);
  if (!is_own && doubtful_.contains(module.scope)) return true;
  const Words words = words_in(tokens, item.keyword, item.end);
  const bool may_implement = !is_own || words.contains("impl") || words.contains("derive");
  return std::ranges::any_of(words, [&](std::string_view word) {
    if (stubs::is_reserved_in_rust(word) || stubs::is_listed(kPrimitives, word) || macros_.contains(word)) return false;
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
  const auto is_named = [&](const Item& member) { return members_.contains(member.name); };
  switch (item.kind) {
    case Item::Kind::kImpl: return is_needed_impl(item);
    case Item::Kind::kCall: return is_needed_call(item);
    case Item::Kind::kTrait: return opened_.contains(item.parent) && std::ranges::any_of(item.members, is_named);
    case Item::Kind::kFunction:
    case Item::Kind::kValue: return holds_needed_impl(item);
    default: return false;
  }
}

bool Slice::keep_unnamed() {
  const size_t before = kept_.size() + kept_imports_.size();
  const auto is_named = [&](const Item& member) { return members_.contains(member.name); };
  for (Module& module : crate_.modules()) {
    const bool is_open = opened_.contains(&module);
    const Module* around = &module;
    while (!opened_.contains(around) && !around->declaration->is_for_host) around = around->declaration->parent;
    if (!opened_.contains(around)) continue;
    for (Item& item : module.items) {
      if (item.is_for_host) continue;
      if (!kept_.contains(&item) && is_needed(item)) keep(item);
      for (Item& member : item.members) {
        if (kept_.contains(&item) && !kept_.contains(&member) && (is_named(member) || member.kind == Item::Kind::kCall))
          keep_member(member);
      }
      for (const Import& import : is_open ? std::span(item.imports) : std::span<Import>()) {
        const Item* named = resolve(module, import.path);
        const bool is_in_use =
            named != nullptr && named->kind == Item::Kind::kTrait && std::ranges::any_of(named->members, is_named);
        // Nothing tells whether another crate's item is a trait. If the kernels use that crate, it can be compiled.
        const bool is_of_used = named == nullptr && import.path.size() > 1 && outside_.contains(import.path[0]) &&
                                !stubs::is_listed(" crate self super std core crosswarp ", import.path[0]) &&
                                (import.name == "*" || import.name == "_" || is_own_capital(import.name));
        if (is_in_use || is_of_used || (import.name == "*" && named == nullptr && doubtful_.contains(module.scope)))
          keep(item, import);
      }
    }
  }
  return kept_.size() + kept_imports_.size() > before;
}

}  // namespace crosswarp::hosting
